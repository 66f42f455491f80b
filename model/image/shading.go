package image

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// shading is a smooth surface of light, which is about 0 on average. As a gain it multiplies every level by
// 1 + light, as uneven illumination does; as an offset it is added to every channel, as a background is.
// A nil shading is none.
type shading struct {
	*grid
	surface
	kind  string
	width int
	// white is 1 in each channel.
	white colour
}

// newShading is even.
func (d *Data) newShading(kind string) *shading {
	s := &shading{grid: newGrid(d.Width, d.Height), kind: kind, width: d.Width}
	for j := range d.Channels {
		s.white[j] = 1
	}
	s.heights = make([]float64, s.nodes())
	return s
}

// leastGain keeps the levels apart, and in order, in the deepest shadow.
const leastGain = 0.02

func (s *shading) word() string {
	if s == nil {
		return noShading
	}
	return s.kind
}

func (s *shading) light(pixel int) float64 {
	if s == nil {
		return 0
	}
	row := int(uint32(pixel) / uint32(s.width))
	return s.bounded(s.at(s.heights, float64(pixel-row*s.width), float64(row)))
}

// alongRow sets the lights of a row from some column on. With no shading it leaves them.
func (s *shading) alongRow(lights []float64, left, y int) {
	if s == nil {
		return
	}
	for x := 0; x < len(lights); {
		// The surface is a line as far as the next node.
		node, u, v := s.locate(float64(left+x), float64(y))
		from := (1-v)*s.heights[node] + v*s.heights[node+s.across]
		rise := (1-v)*s.heights[node+1] + v*s.heights[node+1+s.across] - from
		for end := min(len(lights), x+1+int((1-u)/s.perPixel)); x < end; x++ {
			lights[x] = s.bounded(from + u*rise)
			u += s.perPixel
		}
	}
}

func (s *shading) bounded(light float64) float64 {
	if light < leastGain-1 && s.kind == gainShading {
		return leastGain - 1
	}
	return light
}

// gain is the derivative of a pixel's mean in its level.
func (s *shading) gain(light float64) float64 {
	if s == nil || s.kind != gainShading {
		return 1
	}
	return max(1+light, leastGain)
}

// slope is the derivative of a pixel's mean in its light.
func (s *shading) slope(level colour) colour {
	switch s.word() {
	case gainShading:
		return level
	case offsetShading:
		return s.white
	}
	return colour{}
}

// lit is the mean of a level's pixels under some light.
func (s *shading) lit(level colour, light float64) colour {
	if s == nil {
		return level
	}
	if s.kind == gainShading {
		return colour{}.plus(s.gain(light), level)
	}
	return level.plus(light, s.white)
}

// unlit is the inverse of lit.
func (s *shading) unlit(c colour, light float64) colour {
	if s.word() == gainShading {
		return colour{}.plus(1/s.gain(light), c)
	}
	return s.lit(c, -light)
}

// mean is a pixel's expected colour at a level.
func (n *noise) mean(pixel int, label uint8) colour {
	return n.shading.lit(n.levels[label], n.shading.light(pixel))
}

// guessShading needs no labels, which would take bands of shading for levels and keep them. As Land's retinex
// does, it takes small differences between neighbouring cells for shading and large ones for edges.
func (m *model) guessShading(kind string) *shading {
	s := m.newShading(kind)
	steps := m.cellSteps(s.grid, kind)
	const rounds, edge = 5, 3 // a difference of that many standard deviations has a quarter of the weight
	for round, stiffness := 0, 0.0; round < rounds && len(steps) > 0; round++ {
		misfits := make([]float64, len(steps))
		for i, step := range steps {
			misfit := step.rise
			for _, t := range step.terms {
				misfit -= t.factor * s.heights[t.node]
			}
			misfits[i] = math.Abs(misfit)
		}
		// The median absolute deviation, unless that is less than rounding leaves.
		sd, r := max(1.48*numerics.Median(slices.Clone(misfits)), steps[0].rounding), s.newRegression()
		for i, step := range steps {
			weight := 1 / (1 + misfits[i]*misfits[i]/(edge*edge*sd*sd))
			r.add(weight*weight/(sd*sd), step.rise, step.terms...)
		}
		fitted := r.best(stiffness)
		s.heights, stiffness = fitted.heights, fitted.stiffness
	}
	if kind == gainShading {
		for node, log := range s.heights {
			s.heights[node] = math.Expm1(min(max(log, -5), 5))
		}
	}
	s.centre(m.whole(), nil)
	return s
}

// cellStep is the rise in brightness, or for a gain in its logarithm, from one cell to the next.
type cellStep struct {
	rise, rounding float64
	terms          []term
}

func (m *model) cellSteps(g *grid, kind string) (steps []cellStep) {
	const cellsInInterval = 3
	side := int(1 / g.perPixel / cellsInInterval)
	cells, across, rounding := m.whole().split(side), (m.Width+side-1)/side, m.step/10
	values := make([]float64, len(cells))
	for i, cell := range cells {
		if values[i] = m.midmean(cell); kind == gainShading {
			values[i] = math.Log(values[i] + m.step)
		}
	}
	if kind == gainShading {
		rounding /= m.high
	}
	link := func(a, b int) {
		if rise := values[b] - values[a]; !math.IsNaN(rise) {
			x, y := cells[a].middle()
			from := g.terms(x, y, -1)
			x, y = cells[b].middle()
			to := g.terms(x, y, 1)
			steps = append(steps, cellStep{rise, rounding, slices.Concat(from[:], to[:])})
		}
	}
	for i := range cells {
		if (i+1)%across != 0 {
			link(i, i+1)
		}
		if i+across < len(cells) {
			link(i, i+across)
		}
	}
	return steps
}

// midmean is the interquartile mean of a cell's brightness, which thin lines and impulses barely move.
// It is NaN if no pixel is seen.
func (d *Data) midmean(cell region) float64 {
	const mostAcross = 8
	var values []float64
	for y := 0; y < cell.height; y += max(1, cell.height/mostAcross) {
		for x := 0; x < cell.width; x += max(1, cell.width/mostAcross) {
			if i := (cell.top+y)*d.Width + cell.left + x; !d.missing(i) {
				values = append(values, d.colour(i).sum()/float64(d.Channels))
			}
		}
	}
	slices.Sort(values)
	return stat.Mean(values[len(values)/4:len(values)-len(values)/4], nil)
}

// centre makes the light 0 on average over the image, and moves the levels to make up for it.
func (s *shading) centre(whole region, levels []colour) {
	var mean float64
	cells := whole.split(int(1 / s.perPixel))
	for _, cell := range cells {
		x, y := cell.middle()
		mean += s.at(s.heights, x, y) / float64(len(cells))
	}
	for k, level := range levels {
		levels[k] = s.lit(level, mean)
	}
	for node, height := range s.heights {
		s.heights[node] = (height - mean) / s.gain(mean)
	}
}

// span is the least and the greatest of the gain or the offset, or nil if there is no shading.
func (s *shading) span(whole region) []float64 {
	if s == nil {
		return nil
	}
	var values []float64
	for node := range s.nodes() { // the last may lie beyond the image
		x, y := float64(node%s.across)/s.perPixel, float64(node/s.across)/s.perPixel
		value := s.at(s.heights, min(x, float64(whole.width-1)), min(y, float64(whole.height-1)))
		if s.kind == gainShading {
			value = s.gain(value)
		}
		values = append(values, value)
	}
	return []float64{slices.Min(values), slices.Max(values)}
}

// reading is what the pixels of a small block say of the light at its middle.
type reading struct{ x, y, precision, light float64 }

// readings are those of Fisher's scoring, which under Gaussian noise reaches the maximum in one step.
func (n *noise) readings(r region, labels chain) (found []reading) {
	const blockSide = 4
	across := (r.width + blockSide - 1) / blockSide
	found = make([]reading, across*((r.height+blockSide-1)/blockSide))
	for s := range n.strips(r, labels.Row) {
		precisions, scores := s.readLights()
		for i, light := range s.lights()[:s.length] {
			y := int(uint32(s.sites[i]) / uint32(r.width))
			x, own := s.sites[i]-y*r.width, s.unstruck[i]*precisions[i]
			sums := &found[y/blockSide*across+x/blockSide]
			sums.precision, sums.light = sums.precision+own, sums.light+s.unstruck[i]*scores[i]+own*light
			sums.x, sums.y = sums.x+own*float64(r.left+x), sums.y+own*float64(r.top+y)
		}
	}
	for i, sums := range found {
		weight := sums.precision
		found[i] = reading{sums.x / weight, sums.y / weight, weight, sums.light / weight}
	}
	return slices.DeleteFunc(found, func(read reading) bool { return !(read.precision > 0) })
}

// readLights gives the information and the score of each pixel's light, if it is no impulse.
func (s *strip) readLights() (precisions, scores []float64) {
	s.impute()
	precisions, scores = s.plane(s.logs[:], 0), s.plane(s.logs[:], 1)
	clear(precisions)
	clear(scores)
	if s.kind != poissonNoise {
		simd.Combine(s.whitened[:], s.whitener[:], s.gaps[:], s.Channels, s.Channels, s.padded)
	}
	for j := range s.Channels {
		var slopes [MaxLevels]float64
		for k, level := range s.levels {
			slopes[k] = s.whiten(s.shading.slope(level))[j]
		}
		for x, k := range s.labels[:s.length] {
			at := j*stripLength + x
			slope, gap := slopes[k], s.whitened[at]
			if s.kind == poissonNoise {
				// Scoring would overshoot where next to no counts are expected.
				sd := s.step * math.Sqrt(max(s.expectedCount(s.means[at]), 0.1))
				slope, gap = s.lines[k][2*j+1]/sd, s.gaps[at]/sd
			}
			precisions[x], scores[x] = precisions[x]+slope*slope, scores[x]+slope*gap
		}
	}
	s.overSpreads(precisions)
	s.overSpreads(scores)
	return precisions, scores
}

// dispersion is how many times more the readings scatter than independent noise would make them. Texture and
// blur make it large, and the surface would follow them if it were ignored.
func (s *shading) dispersion(readings []reading) float64 {
	var squares float64
	for _, read := range readings {
		gap := read.light - s.at(s.heights, read.x, read.y)
		squares += read.precision * gap * gap
	}
	return max(1, squares/float64(len(readings)+1))
}

// fitShading fits the surface to the present labels and, if asked, its stiffness too.
func (s *patches) fitShading(stiffness bool) {
	parts := make([][]reading, len(s.all))
	s.each(func(i int, p *patch) { parts[i] = s.noise.readings(p.region, p.labels) })
	fitted := *s.noise.shading
	r := fitted.newRegression()
	readings := slices.Concat(parts...)
	dispersion := fitted.dispersion(readings)
	for _, read := range readings {
		terms := r.terms(read.x, read.y, 1)
		r.add(read.precision/dispersion, read.light, terms[:]...)
	}
	if stiffness || fitted.stiffness == 0 {
		fitted.surface = r.best(fitted.stiffness)
	} else {
		fitted.surface = r.solve(fitted.stiffness)
	}
	fitted.centre(s.noise.whole(), s.noise.levels)
	s.noise.shading = &fitted
}
