from sampling import Sample

SAMPLES = [
    Sample("dgmm", lambda a, d: d.diag() @ a, [(2, 5, 3), (5,)], {}),
    Sample("dgmm", lambda a, d, side: a @ d.diag(), [(5, 3), (3,)], {"side": "right"}),
]
