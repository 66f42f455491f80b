package image

import (
	"cmp"
	"slices"
)

// colour has a value for each channel, and zeros beyond.
type colour [3]float64

func colourOf(pixel []uint16) (c colour) {
	for i, sample := range pixel {
		c[i] = float64(sample)
	}
	return c
}

func (c colour) minus(d colour) colour { return colour{c[0] - d[0], c[1] - d[1], c[2] - d[2]} }

func (c colour) plus(weight float64, d colour) colour {
	return colour{c[0] + weight*d[0], c[1] + weight*d[1], c[2] + weight*d[2]}
}

func (c colour) square() float64 { return c[0]*c[0] + c[1]*c[1] + c[2]*c[2] }

// byBrightness orders colours from dark to light, by their luma.
func byBrightness(a, b colour) int {
	d := a.minus(b)
	return cmp.Or(cmp.Compare(299*d[0]+587*d[1]+114*d[2], 0), slices.Compare(a[:], b[:]))
}

// census is what one pass over the pixels shows.
type census struct {
	seen int
	// colours lists the distinct ones from dark to light, or is nil if they are over MaxLevels.
	colours []colour
	// low and high are the extreme samples, at which noise may have been clipped,
	// and step is the least gap between two.
	low, high, step float64
}

func takeCensus(d *Data) (c census) {
	present, many := make([]bool, 1<<16), false
	for i := range d.Width * d.Height {
		if d.missing(i) {
			continue
		}
		c.seen++
		for _, sample := range d.pixel(i) {
			present[sample] = true
		}
		if !many && !slices.Contains(c.colours, colourOf(d.pixel(i))) {
			c.colours = append(c.colours, colourOf(d.pixel(i)))
			many = len(c.colours) > MaxLevels
		}
	}
	if slices.SortFunc(c.colours, byBrightness); many {
		c.colours = nil
	}
	c.low, c.step = float64(slices.Index(present, true)), d.white()
	for sample, there := range present {
		if x := float64(sample); there {
			if x > c.low {
				c.step = min(c.step, x-c.high)
			}
			c.high = x
		}
	}
	return c
}
