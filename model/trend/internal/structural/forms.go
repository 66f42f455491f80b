package structural

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// pool holds the forms that have been fitted to one problem.
type pool struct {
	*problem
	fits []*fit
	best *fit
}

// margin is how many nats behind the best a form may be and still count.
const margin = 5

func (p *problem) newPool(first *fit) *pool {
	p.complete(first, math.Inf(-1))
	return &pool{p, []*fit{first}, first}
}

func (p *pool) logEvidence() float64 {
	return floats.LogSumExp(lists.Map(p.fits, func(f *fit) float64 { return f.logEvidence }))
}

// A move proposes neighbours of the best form.
type move func(*pool) []Form

// nearMoves change the parts that can stand for a change, or that one can stand for. Seasons come first among the
// others, since an autoregression would take a season for a cycle.
var (
	nearMoves = []move{(*pool).staticForms, (*pool).otherTrends, (*pool).otherLags, (*pool).otherErrors}
	allMoves  = slices.Concat([]move{(*pool).moreSeasons, (*pool).otherPowers, (*pool).otherSeasons}, nearMoves)
)

// explore goes round some moves until none finds a better form, or a share of the work that is left is spent.
func (p *pool) explore(moves []move, share float64) {
	until, quiet := p.spent+share*(p.limit-p.spent), 0
	for turn := 0; quiet < len(moves); turn++ {
		before := p.best
		for _, form := range moves[turn%len(moves)](p) {
			if p.spent > until || p.ctx.Err() != nil {
				return
			}
			p.try(form, before)
		}
		if quiet++; p.best != before {
			quiet = 0
		}
	}
}

// admitted is the nearest form that goes with the changes. A walk of Cauchy steps is made of jumps, so no further
// one could be told from them.
func (p *problem) admitted(form Form) Form {
	if len(p.changes[Shifts]) > 0 && form.static() != form && form.Tails == tails[len(tails)-1] {
		form.Tails = tails[len(tails)-2]
	}
	return form
}

// find gives the fit of a form, or nil.
func (p *pool) find(form Form) *fit {
	if at := slices.IndexFunc(p.fits, func(f *fit) bool { return f.Form == form }); at >= 0 {
		return p.fits[at]
	}
	return nil
}

// warmed moves a start to where its form ended under other changes, if that is better.
func (p *pool) warmed(f *fit) *fit {
	last, isKnown := p.ended[formOf{p.index, f.Form}]
	if !isKnown {
		return f
	}
	warm := f.Model
	copy(warm.Hypers[:ratiosAt], last[:])
	if p.logJoint(f, &warm) > p.logJoint(f, &f.Model) {
		f.Model = warm
	}
	return f
}

// formOf is a form of one column.
type formOf struct {
	column int
	Form
}

// try fits a form that has not been, starting from a neighbour.
func (p *pool) try(form Form, from *fit) *fit {
	form = p.admitted(form)
	if known := p.find(form); known != nil {
		return known
	}
	// Other tails, seasons and transforms make other rows outliers, so these cannot be judged before that is done.
	toBeat, old := p.best.logEvidence-margin, *from
	if form.Power != from.Form.Power || form.Tails != from.Form.Tails {
		toBeat -= float64(margin * len(from.outliers))
	}
	// The heaviest tails may explain every outlier, so they start with none.
	if form.Tails == tails[len(tails)-1] && from.Form.Tails != form.Tails {
		toBeat, old.outliers = math.Inf(-1), nil
	}
	if form.seasons() > from.Form.seasons() {
		toBeat, old.outliers = math.Inf(-1), p.far
	}
	f := p.complete(p.warmed(p.start(form, &old)), toBeat)
	p.ended[formOf{p.index, form}] = f.Hypers
	if p.fits = append(p.fits, f); f.logEvidence > p.best.logEvidence {
		p.best = f
	}
	return f
}

// variants gives the best form under each of some edits.
func (p *pool) variants(edits ...func(*Form)) []Form {
	return lists.Map(edits, func(edit func(*Form)) Form {
		form := p.best.Form
		form.Conjugate = 0
		edit(&form)
		return form
	})
}

// staticForms have nothing that could stand for a change.
func (p *pool) staticForms() []Form {
	forms := p.variants(func(f *Form) { *f = f.static() })
	for i := range p.conjugates {
		if len(p.Periods) == 0 {
			forms = append(forms, Form{Power: identity, Conjugate: i + 1})
		}
	}
	return forms
}

// bestStatic fits those, to propose changes from. A conjugate family places them best, unless there is a season.
func (p *pool) bestStatic() *fit {
	from, forms := p.best, p.staticForms()
	if len(forms) > 1 && from.Form.seasons() == 0 {
		forms = forms[1:]
	}
	fits := lists.Map(forms, func(form Form) *fit { return p.try(form, from) })
	return slices.MaxFunc(fits, func(a, b *fit) int { return cmp.Compare(a.logEvidence, b.logEvidence) })
}

func (p *pool) otherTrends() []Form {
	forms := p.variants(func(f *Form) { f.LevelWanders = !f.LevelWanders })
	if p.Flat {
		return forms
	}
	return append(forms, p.variants(
		func(f *Form) { f.Slope = NoSlope },
		func(f *Form) { f.Slope = FixedSlope },
		func(f *Form) { f.Damped, f.Slope = false, WanderingSlope },
		func(f *Form) { f.Damped, f.Slope = !f.Damped, min(f.Slope, FixedSlope) },
	)...)
}

func (p *pool) otherLags() []Form {
	most := mostLags
	if !p.whole {
		most = 1
	}
	return p.variants(
		func(f *Form) { f.Lags = min(most, f.Lags+1) },
		func(f *Form) { f.Lags = max(0, f.Lags-1) },
		// An autoregression and a wandering trend stand for each other.
		func(f *Form) {
			if f.Lags == 0 && f.static() != *f {
				*f = f.static()
				f.Lags = 1
			} else if f.Lags > 0 {
				f.Lags, f.LevelWanders = 0, true
			}
		},
		func(f *Form) {
			if f.Lags == 0 && f.static() != *f {
				*f = f.static()
				f.Lags = min(most, 2)
			}
		},
	)
}

func (p *pool) otherErrors() (forms []Form) {
	if !p.IsBinary() {
		forms = p.variants(func(f *Form) { f.VarianceWanders = !f.VarianceWanders })
	}
	ladder := append([]float64{0}, tails...)
	at := slices.Index(ladder, p.best.Form.Tails)
	for i, nu := range ladder {
		// Outliers and Cauchy's tails stand for each other, and the tails between may suit less than either.
		replacesOutliers := i == len(ladder)-1 && len(p.best.outliers) > 1
		if (at-1 <= i && i <= at+1 || replacesOutliers) && !p.isRounded() {
			forms = append(forms, p.variants(func(f *Form) { f.Tails = nu })...)
		}
	}
	return forms
}

func (p *pool) otherPowers() (forms []Form) {
	for _, power := range []float64{logarithm, root, identity} {
		if p.coded[power] != nil {
			forms = append(forms, p.variants(func(f *Form) { f.Power = power })...)
		}
	}
	return forms
}

func (f *Form) seasons() int {
	return lists.Count(f.Seasons[:], func(s Season) bool { return s.Period > 0 })
}

func (p *pool) moreSeasons() (forms []Form) {
	free := slices.Index(p.best.Form.Seasons[:], Season{})
	if free < 0 || p.Periods != nil {
		return nil
	}
	for _, season := range p.proposeSeasons(p.best) {
		forms = append(forms, p.variants(func(f *Form) { f.Seasons[free] = season })...)
	}
	return forms
}

func (p *pool) otherSeasons() (forms []Form) {
	for i, s := range p.best.Form.Seasons {
		if s.Period == 0 {
			continue
		}
		forms = append(forms, p.variants(
			func(f *Form) { f.Seasons[i].Evolves = !s.Evolves },
			func(f *Form) { f.Seasons[i].Harmonics = min(2*s.Harmonics, p.mostHarmonics(s.Period)) },
			func(f *Form) {
				if s.Harmonics > usualHarmonics {
					f.Seasons[i].Harmonics = max(usualHarmonics, s.Harmonics/2)
				}
			},
			func(f *Form) {
				if p.Periods == nil {
					f.Seasons[i] = Season{}
				}
			},
			// A season that is not the calendar's may be a cycle, whose length varies.
			func(f *Form) {
				if p.Periods == nil && p.whole && !slices.Contains(p.calendar, s.Period) {
					*f = f.static()
					f.Seasons[i], f.Lags = Season{}, 2
				}
			},
		)...)
	}
	return forms
}
