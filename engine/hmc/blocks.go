package hmc

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// block is an array cut into slices along one index. Its slices hold coordinates,
// which correspond by position.
type block struct {
	array  string
	slices [][]int
}

const (
	mostSlices = 32
	// mostBlocks is the number whose every subset is tried.
	mostBlocks = 9
)

// blocks lists the ways to cut the smooth arrays, by number of slices. Each whole
// array counts as one slice.
func blocks(s *space) map[int][]block {
	arrays := map[string][]int{}
	for j, c := range s.coordinates[:s.smooth] {
		arrays[c.Array] = append(arrays[c.Array], j)
	}
	bySize := map[int][]block{}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		members := arrays[name]
		slices.SortStableFunc(members, func(a, b int) int { return slices.Compare(s.coordinates[a].Index, s.coordinates[b].Index) })
		bySize[1] = append(bySize[1], block{name, [][]int{members}})
		for axis := range s.coordinates[members[0]].Index {
			if cut := cutAlong(s, members, axis); len(cut) > 1 && len(cut) <= mostSlices {
				bySize[len(cut)] = append(bySize[len(cut)], block{name, cut})
			}
		}
	}
	return bySize
}

// cutAlong is nil if the slices differ in length.
func cutAlong(s *space, members []int, axis int) (cut [][]int) {
	byIndex := map[int][]int{}
	for _, j := range members {
		if index := s.coordinates[j].Index; axis < len(index) {
			byIndex[index[axis]] = append(byIndex[index[axis]], j)
		}
	}
	for _, i := range slices.Sorted(maps.Keys(byIndex)) {
		if cut = append(cut, byIndex[i]); len(byIndex[i]) != len(cut[0]) {
			return nil
		}
	}
	return cut
}

// subsets lists sets of so many things as bits, the smallest first: all of them, or
// for many things those with at most two, or all but one.
func subsets(count int) (sets []uint64) {
	count = min(count, 32)
	all := uint64(1)<<count - 1
	if count <= mostBlocks {
		for set := range all {
			sets = append(sets, set+1)
		}
	} else {
		for i := range count {
			for j := range i + 1 {
				sets = append(sets, 1<<i|1<<j)
			}
			sets = append(sets, all&^(1<<i))
		}
		sets = append(sets, all)
	}
	slices.SortStableFunc(sets, func(a, b uint64) int { return cmp.Compare(bits.OnesCount64(a), bits.OnesCount64(b)) })
	return sets
}
