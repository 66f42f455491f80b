package field

import (
	"math"
	"sync"

	"github.com/ondo-bayes/ondo"
)

// Edge joins two different sites, counted from 0.
type Edge struct{ A, B int32 }

// Graph is sites and the edges between them. It does not change, so many fields
// may share one.
type Graph struct {
	sites int
	// width is zero unless the graph is a lattice, whose edges are listed only when
	// something needs them.
	width, height int
	periodic      bool

	edges func() []Edge
	links func() *links
}

// links lists each site's edges. Those of site i are from start[i] below start[i+1].
type links struct {
	start, neighbour []int32
	// half is twice the edge's index, plus one if the site is its B.
	half []int32
}

// maxEdges keeps the index of a link within 32 bits.
const maxEdges = math.MaxInt32 / 2

// NewGraph keeps the edges, which may repeat.
func NewGraph(sites int, edges []Edge) (*Graph, error) {
	if sites < 1 || sites > maxEdges || len(edges) > maxEdges {
		return nil, ondo.Invalid("a graph cannot have %d sites and %d edges", sites, len(edges))
	}
	for i, e := range edges {
		if e.A == e.B || min(e.A, e.B) < 0 || int(max(e.A, e.B)) >= sites {
			return nil, ondo.Invalid("edge %d must join two different sites below %d, not %d and %d", i, sites, e.A, e.B)
		}
	}
	g := &Graph{sites: sites, edges: func() []Edge { return edges }}
	g.links = sync.OnceValue(g.link)
	return g, nil
}

// NewLattice makes a square lattice whose site is row*width+column. Each site's
// edges go to the right and then down. A periodic side of 2 has each edge twice,
// and one of 1 has none.
func NewLattice(width, height int, periodic bool) (*Graph, error) {
	if width < 1 || height < 1 || width > maxEdges/2/height {
		return nil, ondo.Invalid("a lattice cannot be %dx%d", width, height)
	}
	g := &Graph{sites: width * height, width: width, height: height, periodic: periodic}
	g.edges, g.links = sync.OnceValue(g.latticeEdges), sync.OnceValue(g.link)
	return g, nil
}

// Sites is the number of sites.
func (g *Graph) Sites() int { return g.sites }

// Edges lists the edges. The caller must not change them.
func (g *Graph) Edges() []Edge { return g.edges() }

// Lattice gives the shape of a lattice, and zeros for another graph.
func (g *Graph) Lattice() (width, height int, periodic bool) { return g.width, g.height, g.periodic }

// EdgeCount is len(Edges()), without listing a lattice's.
func (g *Graph) EdgeCount() int {
	if g.width == 0 {
		return len(g.edges())
	}
	return g.along(g.width)*g.height + g.along(g.height)*g.width
}

// along is the number of edges in a line of a lattice.
func (g *Graph) along(side int) int {
	if g.periodic && side > 1 {
		return side
	}
	return side - 1
}

func (g *Graph) latticeEdges() []Edge {
	edges := make([]Edge, 0, g.EdgeCount())
	for row := range g.height {
		for column := range g.width {
			site := int32(row*g.width + column)
			if column < g.along(g.width) {
				edges = append(edges, Edge{site, int32(row*g.width + (column+1)%g.width)})
			}
			if row < g.along(g.height) {
				edges = append(edges, Edge{site, int32((row+1)%g.height*g.width + column)})
			}
		}
	}
	return edges
}

func (g *Graph) link() *links {
	edges := g.edges()
	l := &links{start: make([]int32, g.sites+1), neighbour: make([]int32, 2*len(edges)), half: make([]int32, 2*len(edges))}
	for _, e := range edges {
		l.start[e.A]++
		l.start[e.B]++
	}
	for i := range g.sites {
		l.start[i+1] += l.start[i]
	}
	add := func(site, neighbour int32, half int) {
		l.start[site]--
		l.neighbour[l.start[site]], l.half[l.start[site]] = neighbour, int32(half)
	}
	for i := len(edges) - 1; i >= 0; i-- {
		add(edges[i].A, edges[i].B, 2*i)
		add(edges[i].B, edges[i].A, 2*i+1)
	}
	return l
}
