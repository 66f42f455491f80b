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

// countData is counts, summed over the repeats and laid out for passes over them.
type countData struct {
	*cells
	// whole is true for counts, and logFactorials then sums theirs as they were observed. Otherwise
	// logCells sums the logs of the cells that are not zero.
	whole                   bool
	logFactorials, logCells float64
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
	// Below this share of cells that are not zero, it is faster to visit only those. Doing so always
	// made fits of full tables two to four times as slow.
	sparseShare = 0.3
	// batchCells, and the next, keep the rates that are at work within the first-level cache.
	batchCells = 1024
	// panel is the number of columns of a dense tile that are worked on at once.
	panel = 24
)

func (m *Model) newCountData() (*countData, error) {
	c := &countData{cells: m.cells, whole: true, batches: map[int][][]batch{}}
	var small [256]float64 // how often each small count occurs
	var err error
	for _, repeat := range m.data.Repeats {
		repeat.each(func(i, j int, x float64) {
			switch whole := int(x); {
			case float64(whole) == x && uint(whole) < uint(len(small)):
				small[whole]++
			case float64(whole) == x && x > 0 && x <= 1e15:
				c.logFactorials += numerics.LogGamma(x + 1)
			case x > 0:
				c.whole = false
			case err == nil && !math.IsNaN(x):
				err = ondo.Invalid("the poisson family needs values from 0 up, but %s holds %g in column %s",
					prose.Row(i), x, m.data.name(byColumn, j))
			}
		})
	}
	if err != nil {
		return nil, err
	}
	filled := 0.0
	for x, count := range small {
		c.logFactorials += count * numerics.LogGamma(float64(x+1))
	}
	c.each(func(_, _ int, x float64) {
		filled++
		if !c.whole {
			c.logCells += math.Log(x)
		}
	})
	if all := float64(c.Rows) * float64(c.Columns); filled > sparseShare*all {
		c.grid, c.work = newTiled(c.Whole(), false, 1), 1.3*all
		return c, nil
	}
	// Within a tile the rows then change from cell to cell, so that no sum waits for itself.
	c.entries, c.work = make([][]Entry, tilesOf(c.Rows)), 4*filled
	c.each(func(i, j int, x float64) {
		c.entries[i/tile] = append(c.entries[i/tile], Entry{int32(i % tile), int32(j), x})
	})
	return c, nil
}

func (c *countData) batchesFor(width int) [][]batch {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.batches[width] == nil {
		c.batches[width] = make([][]batch, len(c.entries))
		for at, entries := range c.entries {
			for some := range slices.Chunk(entries, batchCells) {
				c.batches[width][at] = append(c.batches[width][at], newBatch(some, width))
			}
		}
	}
	return c.batches[width]
}

func newBatch(entries []Entry, width int) batch {
	counts := make([]float64, simd.Whole(len(entries)))
	return batch{simd.NewPairs(len(counts), width, func(k int) (int, int) {
		if k >= len(entries) {
			return 0, 0
		}
		counts[k] = entries[k].Value
		return int(entries[k].Row), int(entries[k].Column)
	}), counts}
}

// pass shares every count among the components, in proportion to the product of its row's
// and its column's weights. Factors are laid out by component, each of which has its rows
// and then its columns. A pass serves one goroutine.
type pass struct {
	*countData
	scatter              scatter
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

// passCost is in rough nanoseconds.
func (c *countData) passCost(s scatter, rank int) float64 {
	return c.work * (s.cost() + float64(rank-8)/16)
}

func (c *countData) newPass(s scatter, rank, threads int) *pass {
	p := &pass{countData: c, scatter: s, rank: rank, width: rank, threads: threads}
	if c.grid == nil {
		p.width = simd.Whole(rank)
		p.sparse = c.batchesFor(p.width)
	} else {
		p.panels = make([]float64, c.Columns*rank)
	}
	p.across = simd.Aligned(c.Columns * p.width)
	// A part has to be worth a task, and the adding up of its own sums over the columns.
	// An even number suits two threads.
	worth := int(c.passCost(s, rank) / float64(1e5+200*c.Columns))
	p.parts = make([]passPart, max(1, min(8, tilesOf(c.Rows), worth)&^1))
	for i := range p.parts {
		p.parts[i] = passPart{
			own: simd.Aligned(tile * p.width), ownSums: simd.Aligned(tile * p.width),
			product: simd.Aligned(tile * rank), rates: simd.Aligned(panel * tile),
			acrossSums: simd.Aligned(len(p.across)), sums: simd.NewSums(panel * rank),
		}
	}
	return p
}

// share sets dst to the counts that each weight takes. If asked, it returns the sum of
// each count times the log of its total weight.
func (p *pass) share(dst, weights []float64, withLogs bool) float64 {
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
	shareTile := p.denseTile
	if p.grid == nil {
		shareTile = p.sparseTile
	}
	parallel.For(p.threads, len(p.parts), func(_, i int) {
		part, tiles := &p.parts[i], tilesOf(p.Rows)
		part.logLik = 0
		clear(part.acrossSums)
		for t := i * tiles / len(p.parts); t < (i+1)*tiles/len(p.parts); t++ {
			clear(part.ownSums)
			shareTile(part, dst[t*tile:], weights[t*tile:], t, withLogs)
		}
	})
	sums, logLik := p.parts[0].acrossSums, p.parts[0].logLik
	for _, part := range p.parts[1:] {
		logLik += part.logLik
		floats.Add(sums, part.acrossSums)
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
			part.logLik += p.scatter.ratios(part.rates[at:][:length], cells[j*tile+at:], withLogs)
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
		part.logLik += p.scatter.ratios(part.rates[:b.Len()], b.counts, withLogs)
		b.Spread(part.ownSums, part.acrossSums, part.rates, part.own, p.across)
	}
	for h := range p.rank {
		for i := range rows {
			dst[h*items+i] = part.ownSums[i*p.width+h]
		}
	}
}
