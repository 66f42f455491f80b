package factor

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// tallies are counts, summed over the repeats and laid out for passes over them.
type tallies struct {
	*cells
	// logFactorials sums those of the counts as they were observed.
	logFactorials float64
	// work is the rough nanoseconds of a pass at rank 8.
	work float64
	// grid holds the sums, unless most are zero. Then each tile of rows has batches of
	// those that are not, by the width of the factors.
	grid    *tiled
	entries [][]Entry
	lock    sync.Mutex
	batches map[int][][]batch
}

// batch is some cells of a tile, padded with zeros to whole vectors.
type batch struct {
	simd.Pairs
	counts []float64
}

const (
	// Below this share of cells that are not zero, it is faster to visit only those.
	sparseShare = 0.3
	batchCells  = 1024
	// panel is the number of columns of a dense tile that are worked on at once.
	panel = 24
)

func (m *Model) newTallies() (*tallies, error) {
	t := &tallies{cells: m.cells, batches: map[int][][]batch{}}
	var small [256]float64
	var err error
	for _, repeat := range m.data.Repeats {
		repeat.each(func(i, j int, x float64) {
			switch whole := int(x); {
			case float64(whole) == x && uint(whole) < uint(len(small)):
				small[whole]++
			case float64(whole) == x && x > 0 && x <= 1e15:
				t.logFactorials += numerics.LogGamma(x + 1)
			case err == nil && !math.IsNaN(x):
				err = ondo.Invalid("the poisson family needs counts, but %s holds %g in column %s",
					prose.Row(i), x, nameOf(m.data.ColumnNames, j))
			}
		})
	}
	if err != nil {
		return nil, err
	}
	filled := 0.0
	for x, count := range small {
		t.logFactorials += count * numerics.LogGamma(float64(x+1))
	}
	t.each(func(int, int, float64) { filled++ })
	if all := float64(t.Rows) * float64(t.Columns); filled > sparseShare*all {
		t.grid, t.work = newTiled(t.Whole(), false, 1), 1.3*all
		return t, nil
	}
	// Within a tile the rows then change from cell to cell, so that no sum waits for itself.
	t.entries, t.work = make([][]Entry, tilesOf(t.Rows)), 4*filled
	t.each(func(i, j int, x float64) {
		t.entries[i/tile] = append(t.entries[i/tile], Entry{int32(i % tile), int32(j), x})
	})
	return t, nil
}

func (t *tallies) batchesFor(width int) [][]batch {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.batches[width] == nil {
		t.batches[width] = make([][]batch, len(t.entries))
		for at, entries := range t.entries {
			for some := range slices.Chunk(entries, batchCells) {
				b := batch{counts: make([]float64, simd.Whole(len(some)))}
				b.Pairs = simd.NewPairs(len(b.counts), width, func(k int) (int, int) {
					if k >= len(some) {
						return 0, 0
					}
					b.counts[k] = some[k].Value
					return int(some[k].Row), int(some[k].Column)
				})
				t.batches[width][at] = append(t.batches[width][at], b)
			}
		}
	}
	return t.batches[width]
}

// pass shares every count among the components, in proportion to the product of its row's
// and its column's weights. Factors are laid out by component, each of which has its rows
// and then its columns. A pass serves one goroutine.
type pass struct {
	*tallies
	rank, width, threads int
	sparse               [][]batch
	// across has the columns' weights by column; panels has them by panel, then component.
	across, panels []float64
	parts          []passPart
}

// passPart is the scratch space of one task, whose number does not depend on the threads.
type passPart struct {
	own, ownSums, product, rates, acrossSums []float64
	sums                                     simd.Sums
	logLik                                   float64
}

func (t *tallies) newPass(rank, threads int) *pass {
	p := &pass{tallies: t, rank: rank, width: rank, threads: threads}
	if t.grid == nil {
		p.width = simd.Whole(rank)
		p.sparse = t.batchesFor(p.width)
	} else {
		p.panels = make([]float64, t.Columns*rank)
	}
	p.across = simd.Aligned(t.Columns * p.width)
	p.parts = make([]passPart, max(1, min(8, tilesOf(t.Rows), int(t.work/float64(1e5+200*t.Columns)))))
	for i := range p.parts {
		p.parts[i] = passPart{
			own: simd.Aligned(tile * p.width), ownSums: simd.Aligned(tile * p.width), product: simd.Aligned(tile * rank),
			rates: simd.Aligned(panel * tile), acrossSums: simd.Aligned(len(p.across)), sums: simd.NewSums(panel * rank),
		}
	}
	return p
}

// share sets dst to the counts that each weight takes. If asked, it returns the sum of
// each count times the log of its total weight.
func (p *pass) share(dst, weights []float64, withLogs bool) (logLik float64) {
	items := p.Rows + p.Columns
	for h := range p.rank {
		columns := weights[h*items+p.Rows:][:p.Columns]
		for j, x := range columns {
			p.across[j*p.width+h] = x
		}
		for j := 0; p.grid != nil && j < p.Columns; j += panel {
			count := min(panel, p.Columns-j)
			copy(p.panels[j*p.rank+h*count:][:count], columns[j:])
		}
	}
	parallel.For(p.threads, len(p.parts), func(_, i int) {
		part, tiles := &p.parts[i], tilesOf(p.Rows)
		part.logLik = 0
		clear(part.acrossSums)
		for t := i * tiles / len(p.parts); t < (i+1)*tiles/len(p.parts); t++ {
			if clear(part.ownSums); p.grid != nil {
				p.denseTile(part, dst[t*tile:], weights[t*tile:], t, withLogs)
			} else {
				p.sparseTile(part, dst[t*tile:], weights[t*tile:], t, withLogs)
			}
		}
	})
	sums := p.parts[0].acrossSums
	for i, part := range p.parts {
		if logLik += part.logLik; i > 0 {
			floats.Add(sums, part.acrossSums)
		}
	}
	for h := range p.rank {
		columns := dst[h*items+p.Rows:][:p.Columns]
		for j := range columns {
			columns[j] = sums[j*p.width+h]
		}
	}
	floats.Mul(dst, weights)
	return logLik
}

func (p *pass) denseTile(part *passPart, dst, weights []float64, t int, withLogs bool) {
	cells, rows := p.grid.tile(t)
	items, n := p.Rows+p.Columns, simd.Padded(rows)
	for h := range p.rank {
		own := part.own[h*tile:][:n]
		for i := copy(own, weights[h*items:][:rows]); i < n; i++ {
			own[i] = 1
		}
	}
	for j := 0; j < p.Columns; j += panel {
		count := min(panel, p.Columns-j)
		simd.Combine(part.rates, p.across[j*p.rank:], part.own, count, p.rank, n)
		length := n
		if n == tile {
			length = count * tile
		}
		for at := 0; at < count*tile; at += max(tile, length) {
			part.logLik += simd.Ratios(part.rates[at:][:length], cells[j*tile+at:], withLogs)
		}
		simd.Combine(part.product, p.panels[j*p.rank:], part.rates, p.rank, count, n)
		floats.Add(part.ownSums, part.product)
		part.sums.Add(part.rates, part.own, count, p.rank, n)
		part.sums.Drain(part.acrossSums[j*p.rank:][:count*p.rank])
	}
	for h := range p.rank {
		copy(dst[h*items:][:rows], part.ownSums[h*tile:])
	}
}

func (p *pass) sparseTile(part *passPart, dst, weights []float64, t int, withLogs bool) {
	items, rows := p.Rows+p.Columns, min(tile, p.Rows-t*tile)
	for h := range p.rank {
		for i, x := range weights[h*items:][:rows] {
			part.own[i*p.width+h] = x
		}
	}
	for _, b := range p.sparse[t] {
		b.Dots(part.rates, part.own, p.across)
		part.logLik += simd.Ratios(part.rates[:b.Len()], b.counts, withLogs)
		b.Spread(part.ownSums, part.acrossSums, part.rates, part.own, p.across)
	}
	for h := range p.rank {
		for i := range rows {
			dst[h*items+i] = part.ownSums[i*p.width+h]
		}
	}
}
