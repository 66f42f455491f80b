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
	// The tile in hand. shares has a row for each state. offsets is the part of each log density that the states
	// share.
	width                 int
	shares, offsets, room []float64
	// forms and logOdds keep what gather needs of what weigh found: the pass's forms if there are tails, and each
	// state's log odds that a row is tame.
	forms, logOdds matrix
}

func operand(values []float64) simd.Operand { return simd.Operand{Values: values} }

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
	if t.Tails > 0 {
		t.forms.resize(t.states, t.table.Tiles())
	}
	if t.Wild {
		t.logOdds.resize(t.states, t.table.Tiles())
	}
}

// of is one state's row of a tile.
func (t *tiles) of(values []float64, state int) []float64 { return values[state*tile:][:t.width] }

// weigh sets logs to each state's log density at a tile's places, less the offsets.
func (t *tiles) weigh(index int, logs []float64) {
	t.width = t.pass.Load(index)
	t.pass.Weigh(logs)
	clear(t.offsets)
	t.pass.AddOffsets(t.offsets)
	if t.Tails > 0 {
		copy(t.forms.tile(index), t.pass.Forms())
	}
	if !t.Wild {
		return
	}
	// The density is the background's times 1 plus the odds.
	offsets, shift := t.of(t.offsets, 0), t.of(t.room, 0)
	background := t.background()[index*tile:][:t.width]
	simd.Affine(shift, background, -1, t.wild[0]-t.wild[1])
	simd.Add(shift, offsets)
	simd.Affine(offsets, background, 1, t.wild[1])
	for state := range t.states {
		logOdds := t.of(t.logOdds.tile(index), state)
		simd.Map(simd.MapAdd, logOdds, operand(t.of(logs, state)), operand(shift))
		simd.Map(simd.MapSoftplus, t.of(logs, state), operand(logOdds), operand(logOdds))
	}
}

// gather follows weigh. It sets the outputs' part of stats, given each state's share of each of a tile's places.
// What else is hidden is drawn, or averaged over if rng is nil. visit, unless nil, is called as each tile has been
// added.
func (t *tiles) gather(stats []float64, rng *simd.Rand, visit func(index int), shares func(index int) []float64) {
	tame := 0.0
	for index := range t.table.Tiles() {
		t.width = t.pass.Load(index)
		if t.Tails > 0 {
			copy(t.pass.Forms(), t.forms.tile(index))
		}
		copy(t.shares, shares(index))
		if t.Wild && rng == nil {
			tame += t.expectTame(index)
		} else if t.Wild {
			tame += t.drawTame(index, rng)
		}
		t.pass.Add(t.shares, rng)
		if visit != nil {
			visit(index)
		}
	}
	t.drain(stats, tame)
}

// scaleShares multiplies one state's shares in a tile, and sums them over its rows.
func (t *tiles) scaleShares(index, state int, by []float64) float64 {
	shares := t.of(t.shares, state)
	simd.Map(simd.MapMul, shares, operand(shares), operand(by))
	return simd.InnerProduct(shares, t.model.segments.present[index*tile:])
}

// expectTame takes the wild rows out of the shares, and returns what is left.
func (t *tiles) expectTame(index int) (tame float64) {
	chances := t.of(t.room, 0)
	for state := range t.states {
		simd.Map(simd.MapLogistic, chances, operand(t.of(t.logOdds.tile(index), state)), operand(chances))
		tame += t.scaleShares(index, state, chances)
	}
	return tame
}

// drawTame is expectTame for rows that are each in one state.
func (t *tiles) drawTame(index int, rng *simd.Rand) (tame float64) {
	isTame, uniforms, logOdds := t.of(t.room, 0), t.of(t.offsets, 0), t.logOdds.tile(index)
	clear(isTame)
	for state := range t.states {
		simd.Map(simd.MapMulAdd, isTame, operand(t.of(t.shares, state)), operand(t.of(logOdds, state)))
	}
	simd.Map(simd.MapLogistic, isTame, operand(isTame), operand(isTame))
	rng.Uniforms(uniforms)
	simd.Map(simd.MapLess, isTame, operand(uniforms), operand(isTame))
	for state := range t.states {
		tame += t.scaleShares(index, state, isTame)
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
