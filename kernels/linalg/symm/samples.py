from sampling import Sample

SAMPLES = [
    Sample("symm", lambda a, b, upper: (a.triu() + a.triu(1).T) @ b, [(5, 5), (5, 7)], {"upper": True})
]
