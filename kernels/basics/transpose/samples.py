from sampling import Sample

SAMPLES = [Sample("transpose", lambda x: x.mT, [(2, 3, 5)], {}, True)]
