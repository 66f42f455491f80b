package image

import "iter"

// region is a rectangle of pixels.
type region struct{ left, top, width, height int }

func (r region) area() int { return r.width * r.height }

func (r region) middle() (x, y float64) {
	return float64(r.left) + float64(r.width-1)/2, float64(r.top) + float64(r.height-1)/2
}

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

// blockMeans cuts a region into small blocks, and gives the mean colour of each that has a seen pixel,
// with the shading taken out.
func (d *Data) blockMeans(r region, side int, s *shading) (means []colour) {
	for _, block := range r.split(side) {
		var sums [3]int
		var seen float64
		for _, i := range block.pixels(d) {
			if !d.missing(i) {
				seen++
				for j, sample := range d.pixel(i) {
					sums[j] += int(sample)
				}
			}
		}
		if seen > 0 {
			mean := colour{float64(sums[0]) / seen, float64(sums[1]) / seen, float64(sums[2]) / seen}
			means = append(means, s.unlit(mean, s.light((block.top+block.height/2)*d.Width+block.left+block.width/2)))
		}
	}
	return means
}

// neighbours calls visit for each pair of seen pixels side by side in the regions.
func (d *Data) neighbours(regions []region, visit func(a, b int)) {
	for _, r := range regions {
		for site, i := range r.pixels(d) {
			if d.missing(i) {
				continue
			}
			if (site+1)%r.width != 0 && !d.missing(i+1) {
				visit(i, i+1)
			}
			if site+r.width < r.area() && !d.missing(i+d.Width) {
				visit(i, i+d.Width)
			}
		}
	}
}
