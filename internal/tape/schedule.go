package tape

import (
	"cmp"
	"slices"
)

const (
	// manyUses makes a node a class of its own, so that its users can broadcast it.
	manyUses = 32
	// fewMembers is the size below which a class is pooled with others of its
	// operation and level, whose operands then have to be gathered.
	fewMembers = 16
)

// group is nodes of one operation, none of which depends on another.
type group struct {
	members []ID
	level   int32
	// lastUse is the position of the last group that reads this one.
	lastUse int
}

// schedule is an order in which to compute some outputs.
type schedule struct {
	groups []*group
	// places has an entry for each node that is reached, after one that the others share.
	places []place
	// One of these finds the entry: dense, if much of the graph is reached.
	dense  []int32
	sparse map[ID]int32
}

// place is what is known of a node while it is compiled.
type place struct {
	class       uint64
	uses, level int32
	// group is its position in the schedule, and slot one more than its address.
	group, slot int32
}

func (s *schedule) of(id ID) *place {
	if s.dense != nil {
		return &s.places[s.dense[id]]
	}
	return &s.places[s.sparse[id]]
}

// schedule groups the nodes by the shape of the expression below them, which those
// of one loop share.
func (g *Graph) schedule(outputs []ID) *schedule {
	// Long sums multiply by One.
	reached := g.Reach(append([]ID{One}, outputs...)...)
	s := &schedule{places: make([]place, len(reached)+1)}
	if len(reached) > g.Len()/64 {
		s.dense = make([]int32, g.Len())
	} else {
		s.sparse = make(map[ID]int32, len(reached))
	}
	for i, id := range reached {
		if s.dense != nil {
			s.dense[id] = int32(i + 1)
		} else {
			s.sparse[id] = int32(i + 1)
		}
		for _, operand := range g.Operands(id) {
			s.of(operand).uses++
		}
	}
	sizes := map[uint64]int{}
	for i, id := range reached {
		n, p := g.nodes[id], &s.places[i+1]
		p.class = mix(uint64(n.op), uint64(n.fn))
		for _, operand := range g.Operands(id) {
			below := s.of(operand)
			p.class, p.level = mix(p.class, below.class), max(p.level, below.level+1)
		}
		if n.op != Const && p.uses >= manyUses {
			p.class = mix(p.class, uint64(id))
		}
		if p.level > 0 {
			sizes[p.class]++
		}
	}
	type key struct {
		class        uint64
		level, count int32
		kind         uint64
	}
	groups := map[key]*group{}
	for i, id := range reached {
		n, p := g.nodes[id], &s.places[i+1]
		if p.level == 0 {
			continue
		}
		k := key{p.class, p.level, n.count, uint64(n.op)<<16 | uint64(n.fn)}
		size := sizes[p.class]
		if size < fewMembers {
			k.class = 0
		}
		to := groups[k]
		if to == nil {
			to = &group{level: p.level, members: make([]ID, 0, size)}
			groups[k], s.groups = to, append(s.groups, to)
		}
		to.members = append(to.members, id)
	}
	slices.SortStableFunc(s.groups, func(a, b *group) int { return cmp.Compare(a.level, b.level) })
	s.findLastUses(g, outputs)
	return s
}

func (s *schedule) findLastUses(g *Graph, outputs []ID) {
	use := func(id ID, at int) {
		if p := s.of(id); p.level > 0 {
			s.groups[p.group].lastUse = at
		}
	}
	for at, users := range s.groups {
		for _, id := range users.members {
			s.of(id).group = int32(at)
			for _, operand := range g.Operands(id) {
				use(operand, at)
			}
		}
	}
	for _, id := range outputs {
		use(id, len(s.groups))
	}
}
