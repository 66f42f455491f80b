package image

import (
	"math"
	"slices"
	"testing"
)

// Two levels know nothing of a ramp or of a thin line, and would take the line for impulses.
func TestDespecklingKeepsDetailThatTheLevelsMiss(t *testing.T) {
	const side = 40
	clean := make([]uint16, side*side)
	for i := range clean {
		if clean[i] = uint16(40 + 2*(i%side)); i/side == 20 {
			clean[i] = 200
		}
	}
	d := Data{Width: side, Height: side, Channels: 1, Samples: slices.Clone(clean)}
	for i := 3 * side; i < 17*side; i += 23 {
		d.Samples[i] = uint16(170 + i%80)
	}
	m := &model{&d, palette{seen: len(clean), high: 255, step: 1}}
	n := &noise{model: m, kind: gaussianNoise, levels: []colour{{60}, {100}}, impulses: m.evenImpulses(0.06)}
	byLevels := func(x, _ int) colour { return n.levels[2*x/side] }
	whole, parts := n.newDespeckler(), n.newDespeckler()
	whole.replace(d.whole(), byLevels)
	for i, want := range clean {
		if math.Abs(float64(whole.samples[i])-float64(want)) > 3 {
			t.Errorf("pixel %d went from %d to %d, want %d", i, d.Samples[i], whole.samples[i], want)
		}
	}
	for _, part := range d.whole().split(7) {
		parts.replace(part, byLevels)
	}
	if !slices.Equal(whole.samples, parts.samples) {
		t.Error("the parts leave seams")
	}
}
