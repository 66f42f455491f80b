package hmm

import (
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// tiles goes over the outputs by a [family.Pass], in the order of the [segments]. It serves one goroutine.
type tiles struct {
	*system
	pass family.Pass
	// outputs holds the states' parts of eta or of stats together, and wild is eta's for tame and wild rows.
	outputs, wild []float64
	// The tile in hand. shares has a row for each state.
	width                 int
	shares, offsets, room []float64
	// local has each state's density, after a first row with the part of them all that is wild. They are scaled to
	// about 1, and logScales has the logarithm of what was taken out, by place.
	local, logScales matrix
	// forms keeps the pass's for gather, if there are tails.
	forms matrix
}

func (t *tiles) use(s *system) {
	t.system, t.outputs = s, numerics.Resize(t.outputs, s.states*s.inputs)
	if len(t.shares) < s.states*tile {
		t.shares, t.offsets, t.room = simd.Aligned(s.states*tile), simd.Aligned(tile), simd.Aligned(tile)
	}
	t.pass.Begin(s.rows, s.states, s.Tails)
}

func (t *tiles) setEta(eta []float64) {
	for state := range t.states {
		_, outputs := t.part(eta, state)
		copy(t.outputs[state*t.inputs:], outputs)
	}
	t.pass.SetEta(t.outputs)
	t.wild = append(t.wild[:0], t.wildPart(eta)...)
	kept := t.model.segments.keptTiles(t.states)
	if t.Tails > 0 {
		t.forms.resize(t.states, kept)
	}
	t.local.resize(1+t.states, kept)
	t.logScales.resize(1, kept)
}

// of is one state's row of a tile.
func (t *tiles) of(values []float64, state int) []float64 { return values[state*tile:][:t.width] }

// weigh sets a tile's local weights.
func (t *tiles) weigh(index int) {
	t.width = t.pass.Load(index)
	local, logScales, offsets := t.local.tile(index), t.of(t.logScales.tile(index), 0), t.of(t.offsets, 0)
	t.pass.Weigh(local[tile:])
	clear(offsets)
	t.pass.AddOffsets(offsets)
	if t.Tails > 0 {
		copy(t.forms.tile(index), t.pass.Forms())
	}
	if !t.Wild {
		simd.Softmax(local[tile:], logScales, t.room, t.states, t.width)
		simd.Add(logScales, offsets)
		return
	}
	wild := t.of(local, 0)
	simd.Affine(offsets, offsets, 1, t.wild[0])
	simd.Affine(wild, offsets, -1, t.wild[1])
	simd.Add(wild, t.background()[index*tile:])
	simd.Softmax(local, logScales, t.room, 1+t.states, t.width)
	simd.Add(logScales, offsets)
	for state := range t.states {
		simd.Add(t.of(local, 1+state), wild)
	}
}

// gather sets the outputs' part of stats, given each state's share of each of a tile's places,
// from the last tile to the first. What else is hidden is drawn, or averaged over if rng is nil. visit, unless nil,
// is called as each tile has been added.
func (t *tiles) gather(stats []float64, rng *simd.Rand, visit func(index int), shares func(index int) []float64) {
	tame := 0.0
	for index := t.table.Tiles() - 1; index >= 0; index-- {
		copy(t.shares, shares(index))
		t.width = t.pass.Load(index)
		if t.Tails > 0 {
			copy(t.pass.Forms(), t.forms.tile(index))
		}
		if t.Wild {
			tame += t.removeWild(index, rng)
		}
		t.pass.Add(t.shares, rng)
		if visit != nil {
			visit(index)
		}
	}
	t.drain(stats, tame)
}

// removeWild takes a tile's wild rows out of the shares, and returns what is left. It draws them unless rng is nil,
// for rows that are each in one state.
func (t *tiles) removeWild(index int, rng *simd.Rand) (tame float64) {
	local, chances, uniforms := t.local.tile(index), t.of(t.room, 0), t.of(t.offsets, 0)
	if rng != nil {
		rng.Uniforms(uniforms)
	}
	for state := range t.states {
		shares, density := t.of(t.shares, state), t.of(local, 1+state)
		simd.Apply(simd.MapSub, chances, density, local)
		simd.Apply(simd.MapDiv, chances, chances, density)
		if rng != nil {
			simd.Apply(simd.MapLess, chances, uniforms, chances)
		}
		simd.Apply(simd.MapMul, shares, shares, chances)
		tame += simd.InnerProduct(shares, t.model.segments.present[index*tile:])
	}
	return tame
}

func (t *tiles) drain(stats []float64, tame float64) {
	t.pass.Drain(t.outputs)
	for state := range t.states {
		_, outputs := t.part(stats, state)
		copy(outputs, t.outputs[state*t.inputs:])
	}
	copy(t.wildPart(stats), []float64{tame, max(0, float64(t.Len())-tame)})
}

// guess is gather without parameters, by the encoding's weights. The shares are by row.
func (t *tiles) guess(stats, shares []float64) {
	g, k, tame := t.model.segments, t.states, 0.0
	precisions := family.Moved(t.weights.precisions, g.places)
	for index := range g.tiles() {
		t.width = t.pass.Load(index)
		clear(t.shares)
		for column, row := range g.rowsIn(index) {
			if row < 0 {
				continue
			}
			for state, share := range shares[row*k:][:k] {
				t.shares[state*tile+column] = share * t.weights.tame[row]
			}
			tame += t.weights.tame[row]
		}
		t.pass.AddUnweighed(t.shares, precisions)
	}
	t.drain(stats, tame)
}

// rowWeights is gather, and gives the weights that it found.
func (t *tiles) rowWeights(shares func(index int) []float64) rowWeights {
	w := rowWeights{t.table.NewColumn(), t.table.NewColumn()}
	visit := func(index int) {
		tame, scaled := t.of(t.room, 0), t.of(t.offsets, 0)
		clear(tame)
		clear(scaled)
		for state := range t.states {
			simd.Add(tame, t.of(t.shares, state))
			if t.Tails > 0 {
				simd.Add(scaled, t.pass.Scaled(state))
			}
		}
		for column, row := range t.model.segments.rowsIn(index) {
			if row < 0 {
				continue
			}
			w.tame[row], w.precisions[row] = tame[column], 1
			if scaled[column] > 0 {
				w.precisions[row] = scaled[column] / tame[column]
			}
		}
	}
	t.gather(t.zeros(), nil, visit, shares)
	return w
}
