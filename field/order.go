package field

import "slices"

// stage adds one site to a transfer matrix's frontier, in the place of one that has no
// more edges to wait for. A frontier's states are the digits of an index.
type stage struct {
	// site is negative in the last stages, which empty the frontier.
	site int32
	slot int
	// ties are the site's links to the frontier.
	ties []tie
}

type tie struct {
	link int32
	slot int
}

// narrowest tries a few orders of the sites. It gives nil if each has a frontier of
// more than most.
func (l *links) narrowest(most int) (best []stage, slots int) {
	natural := make([]int32, len(l.start)-1)
	for i := range natural {
		natural[i] = int32(i)
	}
	// The last site that a search reaches lies at an end of the graph.
	ends := l.traverse(natural, false)
	slices.Reverse(ends)
	for _, order := range [][]int32{natural, l.traverse(ends, false), l.traverse(ends, true)} {
		if stages, width := l.stages(order, most); stages != nil {
			best, slots, most = stages, width, width-1
		}
	}
	return best, slots
}

// traverse lists the sites breadth first or depth first, from each seed that is left.
func (l *links) traverse(seeds []int32, deep bool) (order []int32) {
	seen := make([]bool, len(seeds))
	for _, seed := range seeds {
		for waiting := []int32{seed}; len(waiting) > 0; {
			site := waiting[0]
			if last := len(waiting) - 1; deep {
				site, waiting = waiting[last], waiting[:last]
			} else {
				waiting = waiting[1:]
			}
			if !seen[site] {
				seen[site], order = true, append(order, site)
				waiting = append(waiting, l.neighbour[l.start[site]:l.start[site+1]]...)
			}
		}
	}
	return order
}

func (l *links) stages(order []int32, most int) (stages []stage, slots int) {
	// pending counts, by slot, the links to sites that are yet to come.
	var pending []int
	slotOf := slices.Repeat([]int{-1}, len(order))
	for _, site := range order {
		s, open := stage{site: site}, 0
		for link := l.start[site]; link < l.start[site+1]; link++ {
			if slot := slotOf[l.neighbour[link]]; slot >= 0 {
				s.ties = append(s.ties, tie{link, slot})
				pending[slot]--
			} else {
				open++
			}
		}
		if s.slot = slices.Index(pending, 0); s.slot < 0 {
			if s.slot, pending = len(pending), append(pending, 0); len(pending) > most {
				return nil, 0
			}
		}
		slotOf[site], pending[s.slot], stages = s.slot, open, append(stages, s)
	}
	for slot := range pending {
		stages = append(stages, stage{site: -1, slot: slot})
	}
	return stages, len(pending)
}
