from sampling import Sample

SAMPLES = [Sample("trmm", lambda a, b, b_part: a.tril() @ b.triu(), [(5, 4), (4, 7)], {"b_part": "upper"})]
