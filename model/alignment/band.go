package alignment

// band is the cells (i, j) of the lattice that are summed over: on each
// anti-diagonal d = i+j, those with i from low[d] to high[d]. Neither bound falls, or
// rises by more than one, from a diagonal to the next.
type band struct{ low, high []int }

// whole is the band of every alignment of sequences of two lengths.
func whole(n, m int) band {
	b := band{make([]int, n+m+1), make([]int, n+m+1)}
	for d := range b.low {
		b.low[d], b.high[d] = max(0, d-m), min(d, n)
	}
	return b
}

func (b band) width(d int) int { return b.high[d] - b.low[d] + 1 }

func (b band) widest() (most int) {
	for d := range b.low {
		most = max(most, b.width(d))
	}
	return most
}

// join grows a band to hold another.
func (b band) join(other band) {
	for d := range b.low {
		b.low[d], b.high[d] = min(b.low[d], other.low[d]), max(b.high[d], other.high[d])
	}
}

// widen turns any ranges, some of them empty, into a band within limit that holds
// them with a margin.
func (b band) widen(margin int, limit band) {
	for d := len(b.low) - 2; d >= 0; d-- {
		b.low[d], b.high[d] = min(b.low[d], b.low[d+1]), max(b.high[d], b.high[d+1]-1)
	}
	for d := 1; d < len(b.low); d++ {
		b.low[d], b.high[d] = min(b.low[d], b.low[d-1]+1), max(b.high[d], b.high[d-1])
	}
	for d := range b.low {
		b.low[d], b.high[d] = max(b.low[d]-margin, limit.low[d]), min(b.high[d]+margin, limit.high[d])
	}
}
