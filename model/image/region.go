package image

import (
	"iter"
	"math"
	"slices"
)

// region is a rectangle of pixels.
type region struct{ left, top, width, height int }

func (r region) area() int { return r.width * r.height }

// pixels yields each pixel's index in the region and in the image.
func (r region) pixels(d *Data) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for y := range r.height {
			for x := range r.width {
				if !yield(y*r.width+x, (r.top+y)*d.Width+r.left+x) {
					return
				}
			}
		}
	}
}

// split cuts the region evenly into parts of at most side by side.
func (r region) split(side int) (parts []region) {
	across, down := (r.width+side-1)/side, (r.height+side-1)/side
	for j := range down {
		for i := range across {
			x, y := i*r.width/across, j*r.height/down
			parts = append(parts, region{r.left + x, r.top + y, (i+1)*r.width/across - x, (j+1)*r.height/down - y})
		}
	}
	return parts
}

// padded is the region with a margin, as far as the image goes.
func (r region) padded(d *Data, margin int) region {
	left, top := max(0, r.left-margin), max(0, r.top-margin)
	return region{left, top, min(d.Width, r.left+r.width+margin) - left, min(d.Height, r.top+r.height+margin) - top}
}

// mean is the average of the pixels that were seen, and their number.
func (r region) mean(d *Data) (mean colour, seen int) {
	var sums [3]int
	for _, i := range r.pixels(d) {
		if !d.missing(i) {
			seen++
			for j, sample := range d.pixel(i) {
				sums[j] += int(sample)
			}
		}
	}
	for j, sum := range sums {
		mean[j] = float64(sum) / float64(max(seen, 1))
	}
	return mean, seen
}

// Learning looks at about studied pixels, in patches.
const (
	studied   = 170_000
	patchSide = 104
)

// patches chooses where to learn. Of a large image, every other patch is the one least
// like those before it, so that a rare level is seen; the rest are evenly spread.
func (m *model) patches() []region {
	if m.whole().area() <= studied {
		return m.whole().split(2 * patchSide)
	}
	var all []region
	var traits [][2]colour // the darkest and lightest block in each channel
	for _, patch := range m.whole().split(patchSide) {
		low, high := colour{m.high, m.high, m.high}, colour{}
		for _, block := range patch.split(6) {
			mean, seen := block.mean(m.Data)
			for j := 0; seen > 0 && j < len(mean); j++ {
				low[j], high[j] = min(low[j], mean[j]), max(high[j], mean[j])
			}
		}
		if low[0] <= high[0] {
			all, traits = append(all, patch), append(traits, [2]colour{low, high})
		}
	}
	count := min(len(all), studied/all[0].area())
	novelty := slices.Repeat([]float64{math.MaxFloat64}, len(all))
	chosen := make([]region, count)
	for n := range chosen {
		next := slices.Index(novelty, slices.Max(novelty))
		if even := (2*n + 1) * len(all) / (2 * count); n%2 == 0 && novelty[even] >= 0 {
			next = even
		}
		chosen[n], novelty[next] = all[next], -1
		for i, t := range traits {
			novelty[i] = min(novelty[i], t[0].minus(traits[next][0]).square()+t[1].minus(traits[next][1]).square())
		}
	}
	return chosen
}
