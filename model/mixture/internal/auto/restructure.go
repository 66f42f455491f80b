package auto

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// A proposal gives structures that may suit an allocation better.
type proposal func(review) []Structure

// review is a structure on some rows, with their allocation.
type review struct {
	data *family.Data
	Structure
	allocation
	threads int
}

var proposals = []proposal{review.recodeOwn, review.recodeShared, review.selections, review.otherCovariances}

func (r review) recodeOwn() []Structure {
	return lists.Map(r.recodings(r.Own, r.shares, r.ownPrecisions), func(d family.Design) Structure {
		r.Own = d
		return r.Structure
	})
}

func (r review) recodeShared() []Structure {
	return lists.Map(r.recodings(r.Shared, [][]float64{r.tame()}, r.sharedPrecisions), func(d family.Design) Structure {
		r.Shared = d
		return r.Structure
	})
}

// choosers gives one for each thread, which is made when it is first wanted.
func (r review) choosers(d family.Design, shares [][]float64, precisions []float64) []func() *family.Chooser {
	return lists.Make(parallel.Threads(r.threads, len(r.data.Variables)), func(int) func() *family.Chooser {
		return sync.OnceValue(func() *family.Chooser { return r.data.NewChooser(d, shares, precisions) })
	})
}

// recodings gives each column its best coding given the others. Correlated columns may gain only by changing
// together, so it also gives each its best by itself, and its plainest.
func (r review) recodings(d family.Design, shares [][]float64, precisions []float64) (designs []family.Design) {
	choosers := r.choosers(d, shares, precisions)
	joint, alone, plainest := slices.Clone(d.Codings), slices.Clone(d.Codings), slices.Clone(d.Codings)
	parallel.For(len(choosers), len(d.Codings), func(thread, i int) {
		c := d.Codings[i]
		byItself, givenOthers := choosers[thread]().Recode(c)
		joint[i], alone[i] = givenOthers.Coding, byItself.Coding
		plainest[i] = family.Coding{Column: c.Column, Variable: c.Variable, Kind: c.Variable.Kinds[0]}
	})
	for _, codings := range [][]family.Coding{joint, alone, plainest} {
		rival := d.With(codings)
		if !rival.SameCodings(d) && !slices.ContainsFunc(designs, rival.SameCodings) {
			designs = append(designs, rival)
		}
	}
	return designs
}

// otherCovariances turns the correlations of each design on or off.
func (r review) otherCovariances() (structures []Structure) {
	s := r.Structure
	toggled := func(d family.Design) family.Design {
		d.Diagonal = !d.Diagonal
		return d.With(d.Codings)
	}
	if own := s; s.Own.Correlatable() > 1 {
		own.Own = toggled(s.Own)
		structures = append(structures, own)
	}
	if shared := s; s.Shared.Correlatable() > 1 {
		shared.Shared = toggled(s.Shared)
		structures = append(structures, shared)
	}
	return structures
}

// selections chooses the shared columns anew, or shares none.
func (r review) selections() (structures []Structure) {
	if len(r.shares) > 1 {
		structures = append(structures, r.reselect())
	}
	if len(r.Shared.Codings) > 0 {
		structures = append(structures, r.divide(slices.Concat(r.Own.Codings, r.Shared.Codings), nil))
	}
	return structures
}

func (s Structure) divide(own, shared []family.Coding) Structure {
	if rival := s.Own.With(own); !rival.SameCodings(s.Own) {
		s.Own = rival
	}
	if rival := s.Shared.With(shared); !rival.SameCodings(s.Shared) {
		s.Shared = rival
	}
	return s
}

// role is a column's best coding as the clusters' own and as shared.
type role struct{ own, shared family.Choice }

// separation is the log odds that the column, by itself, differs between the clusters.
func (r role) separation() float64 { return r.own.Alone - r.shared.Alone }

// roles are in the order of the columns.
func (r review) roles() []role {
	owns, shareds := r.choosers(r.Own, r.shares, nil), r.choosers(r.Shared, [][]float64{r.tame()}, nil)
	roles := make([]role, len(r.data.Variables))
	parallel.For(len(owns), len(roles), func(thread, column int) {
		own, shared := owns[thread](), shareds[thread]()
		if c, isOwn := codingOf(r.Own, column); isOwn {
			roles[column] = role{own.Weigh(c, false), shared.BestAlone(c)}
			return
		}
		c, _ := codingOf(r.Shared, column)
		roles[column] = role{own.BestAlone(c), shared.Weigh(c, false)}
	})
	return roles
}

// reselect gives the clusters the columns that separate them, and those that these help to predict.
func (r review) reselect() Structure {
	ranked := r.roles()
	slices.SortStableFunc(ranked, func(a, b role) int { return cmp.Compare(b.separation(), a.separation()) })
	count, most, sum := 0, math.Inf(-1), 0.0
	for i, column := range ranked {
		sum += column.separation()
		if total := sum + logSelection(i+1, len(ranked)-i-1); total > most {
			count, most = i+1, total
		}
	}
	own := lists.Map(ranked[:count], func(column role) family.Coding { return column.own.Coding })
	correlated := r.Own
	correlated.Diagonal = false
	chooser := r.data.NewChooser(correlated.With(own), r.shares, nil)
	var shared []family.Coding
	for _, column := range ranked[count:] {
		if chooser.Weigh(column.own.Coding, true).Joint > column.shared.Alone+math.Log(float64(len(ranked))) {
			own = append(own, column.own.Coding)
		} else {
			shared = append(shared, column.shared.Coding)
		}
	}
	return r.divide(own, shared)
}
