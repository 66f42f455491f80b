package bugs

import (
	"container/heap"
	"maps"
	"math"
	"slices"
)

// cluster is labels that terms join together, and those terms.
type cluster struct {
	// labels are in the order in which they are summed.
	labels []int32
	terms  []term
	// cost counts the terms of all the sums, and is infinite if one sum has too many.
	cost float64
}

// largestTable bounds the joint values of a label and its neighbours.
const largestTable = 20_000

// findClusters groups the terms that depend on labels, and returns the others too.
func findClusters(terms []term, s *scopes, labels int) (clusters []*cluster, others []term) {
	parent := make([]int32, labels)
	for i := range parent {
		parent[i] = int32(i)
	}
	root := func(i int32) int32 {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for _, t := range terms {
		for _, label := range s.of(t.id) {
			parent[root(label)] = root(s.of(t.id)[0])
		}
	}
	byRoot := make([]*cluster, labels)
	for label := range int32(labels) {
		if byRoot[root(label)] == nil {
			byRoot[root(label)] = &cluster{}
			clusters = append(clusters, byRoot[root(label)])
		}
		c := byRoot[root(label)]
		c.labels = append(c.labels, label)
	}
	for _, t := range terms {
		if scope := s.of(t.id); scope == nil {
			others = append(others, t)
		} else {
			c := byRoot[root(scope[0])]
			c.terms = append(c.terms, t)
		}
	}
	return clusters, others
}

// candidate is a label with the size of the table that summing it would make.
type candidate struct {
	label int32
	table float64
}

type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c candidates) Less(i, j int) bool {
	return c[i].table < c[j].table || c[i].table == c[j].table && c[i].label < c[j].label
}
func (c *candidates) Push(x any) { *c = append(*c, x.(candidate)) }
func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// plan orders the labels, each time taking the one with the smallest table.
func (c *cluster) plan(s *scopes, size func(label int32) float64) {
	if len(c.labels) == 1 {
		c.cost = size(c.labels[0]) * float64(len(c.terms))
		return
	}
	neighbours, waiting := map[int32]map[int32]bool{}, map[int32][]int{}
	for _, label := range c.labels {
		neighbours[label] = map[int32]bool{label: true}
	}
	join := func(labels []int32) {
		for _, a := range labels {
			for _, b := range labels {
				neighbours[a][b] = true
			}
		}
	}
	for i, t := range c.terms {
		join(s.of(t.id))
		for _, label := range s.of(t.id) {
			waiting[label] = append(waiting[label], i)
		}
	}
	table := func(label int32) float64 {
		if len(neighbours[label]) > widest {
			return math.Inf(1)
		}
		product := 1.0
		for other := range neighbours[label] {
			product *= size(other)
		}
		return product
	}
	queue, taken := &candidates{}, make([]bool, len(c.terms))
	for _, label := range c.labels {
		heap.Push(queue, candidate{label, table(label)})
	}
	var order []int32
	for queue.Len() > 0 {
		next := heap.Pop(queue).(candidate)
		if neighbours[next.label] == nil || next.table != table(next.label) {
			continue // stale
		}
		if next.table > largestTable {
			c.cost = math.Inf(1)
			return
		}
		c.cost, order = c.cost+next.table, append(order, next.label)
		for _, i := range waiting[next.label] {
			if !taken[i] {
				c.cost, taken[i] = c.cost+next.table, true
			}
		}
		delete(neighbours[next.label], next.label)
		others := slices.Sorted(maps.Keys(neighbours[next.label]))
		delete(neighbours, next.label)
		join(others)
		for _, other := range others {
			delete(neighbours[other], next.label)
			heap.Push(queue, candidate{other, table(other)})
		}
	}
	c.labels = order
}
