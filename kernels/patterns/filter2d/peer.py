from kernels.patterns.filter1d.peer import peer as peer
