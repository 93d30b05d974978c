from sampling import Sample


def lstm_cell(gates, c, hidden_gates=0, bias=0):
    i, f, g, o = (gates + hidden_gates + bias).chunk(4, -1)
    return o.sigmoid() * (f.sigmoid() * c + i.sigmoid() * g.tanh()).tanh()


SAMPLES = [
    Sample("lstm_cell", lstm_cell, [(2, 12), (2, 3)], {}, True),
    Sample("lstm_cell", lstm_cell, [(2, 12), (2, 3), (2, 12), (12,)], {}, True),
]
