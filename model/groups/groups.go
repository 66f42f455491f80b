// Package groups sorts items into groups from what is known about pairs of them: the
// links of a network, or the results of games. It is Iba's classification with doubt, so
// the answer is a probability for each item.
//
// The rates and chances between groups are integrated out, which leaves a distribution
// over labellings. A tiny one is enumerated, a small one is sampled by replica exchange,
// and a large one is approximated by belief propagation.
package groups

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Definition offers the model to the command line.
func Definition() ondo.Definition[Data] {
	return ondo.Definition[Data]{
		Name: name, Doc: "Groups of items, from a network's links or from the results of games",
		Example: "examples/karate.csv --out karate", Hypers: hypers(), New: New, Truth: Truth, TruthDoc: truthDoc,
	}
}

const name = "groups"

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: "pairs", Kind: ondo.Choice, Choices: []string{string(Links), string(Wins)}, Doc: "what the table holds: links or wins (default: worked out)"},
		{Name: "groups", Kind: ondo.Size, Doc: "number of groups, or a range (default: by free energy)"},
		{Name: "sizes", Kind: ondo.Choice, Choices: []string{Similar, Unknown, Equal, Biased}, Doc: "prior on the groups' sizes: similar, unknown, equal or biased (default similar)"},
		{Name: "bias", Kind: ondo.Real, Learnt: true, Doc: "h of biased sizes, whose shares run from exp(h) to exp(-h) (default auto)"},
		{Name: "degrees", Kind: ondo.Choice, Choices: []string{Either, Plain, Corrected}, Doc: "degree correction for links: auto, plain or corrected (default auto)"},
		{Name: "shape", Kind: ondo.Scale, Below: 1e6, Doc: "shape of the priors between groups; a larger one expects less contrast (default 1)"},
		{Name: ondo.Temperature, Kind: ondo.Scale, Doc: "temperature of the likelihood (default 1)"},
	}
}

type model struct {
	data Data
	*network
	notes      []string
	degreeOdds func() float64
	spectra    memo[int, *spectrum]
	// likelihoods and paths are shared by the systems of all sizes.
	likelihoods memo[likelihoodKey, *likelihood]
	paths       memo[pathKey, *path]
}

type likelihoodKey struct {
	degrees string
	shape   float64
}

// memo keeps the latest few values of a costly function.
type memo[Key comparable, Value any] struct {
	lock   sync.Mutex
	keys   []Key
	values []Value
}

func (m *memo[Key, Value]) get(key Key, compute func() Value) Value {
	const most = 8
	m.lock.Lock()
	defer m.lock.Unlock()
	if at := slices.Index(m.keys, key); at >= 0 {
		return m.values[at]
	}
	drop := max(0, len(m.keys)+1-most)
	m.keys, m.values = append(m.keys[drop:], key), append(m.values[drop:], compute())
	return m.values[len(m.values)-1]
}

func (m *memo[Key, Value]) forget(key Key) {
	m.lock.Lock()
	defer m.lock.Unlock()
	if at := slices.Index(m.keys, key); at >= 0 {
		m.keys, m.values = slices.Delete(m.keys, at, at+1), slices.Delete(m.values, at, at+1)
	}
}

// New makes the model. It keeps the data, which must then not change.
func New(d Data) (ondo.Model, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	pairs, notes, err := d.merged()
	if err != nil {
		return nil, err
	}
	n, err := newNetwork(d.Kind, len(d.Names), pairs)
	if err != nil {
		return nil, err
	}
	return &model{data: d, network: n, notes: append(notes, n.partsNotes()...), degreeOdds: sync.OnceValue(n.degreeOdds)}, nil
}

func (*model) Name() string         { return name }
func (*model) Hypers() []ondo.Hyper { return hypers() }
func (m *model) Len() int           { return len(m.data.Pairs) }

// Columns and Notes implement [ondo.Annotated]. Only the reader knows the columns.
func (*model) Columns() []string { return nil }
func (m *model) Notes() []string { return m.notes }

// Subset keeps every item, and some of the rows.
func (m *model) Subset(rows []int) (ondo.Model, error) {
	d := m.data
	d.Pairs = make([]Pair, len(rows))
	for i, row := range rows {
		d.Pairs[i] = m.data.Pairs[row]
	}
	return New(d)
}

// named is the number of groups that evidence about items tells apart.
func (m *model) named() int { return len(m.data.Evidence.Columns) }

// evidence gives each item's log-likelihood in each group, or nil. A group beyond those
// named has the mean likelihood of the others.
func (m *model) evidence(groups int) []float64 {
	if m.named() == 0 {
		return nil
	}
	logs, own := make([]float64, m.items*groups), make([]float64, m.named())
	for item := range m.items {
		for r, column := range m.data.Evidence.Columns {
			own[r] = column[item]
		}
		row := logs[item*groups:][:groups]
		for r := copy(row, own); r < groups; r++ {
			row[r] = floats.LogSumExp(own) - math.Log(float64(len(own)))
		}
	}
	return logs
}

// Imply makes the sizes biased if a bias is given, and keeps every group that is named.
func (m *model) Imply(s ondo.Settings) ondo.Settings {
	if _, given := s["bias"]; given && s["sizes"].Word == "" {
		s = s.With("sizes", ondo.Word(Biased))
	}
	if groups := s["groups"]; m.named() > 0 && groups.Numbers == nil && groups.To == 0 {
		s = s.With("groups", ondo.Range(m.named(), min(ondo.MaxSize, m.named()+3)))
	}
	return s
}

// LogSizePrior implements [ondo.Parsimonious] by a Poisson distribution with mean 1/2. Among
// a few dozen items, a flat prior would split a true group about one time in five.
func (*model) LogSizePrior(groups int) float64 {
	return -float64(groups-1)*math.Ln2 - numerics.LogGamma(float64(groups+1))
}

// Span implements [ondo.Spanner]. The bias's sign only renames the groups, unless they are named.
func (m *model) Span(hyper string, _ ondo.Settings) (ondo.Span, bool) {
	switch {
	case hyper != "bias":
		return ondo.Span{Low: 1.0 / 16, High: 256, Start: 1}, true
	case m.named() > 0:
		return ondo.Span{Low: -4, High: 4, Start: usualBias, Linear: true, Points: 7}, true
	}
	return ondo.Span{High: 4, Start: usualBias, Linear: true, Points: 5}, true
}

// usualBias is where learning starts. Zero would be a stationary point.
const usualBias = 0.5

// mostMessages bounds the numbers in belief propagation's messages.
const mostMessages = 1e9

func (m *model) At(given ondo.Settings) (ondo.System, error) {
	groups, sizes := int(given.Number("groups", 1)), cmp.Or(given["sizes"].Word, Similar)
	switch pairs := Kind(given["pairs"].Word); {
	case pairs != "" && pairs != m.kind:
		return nil, ondo.Invalid("pairs cannot be %s: these data are %s", pairs, m.kind)
	case m.kind == Wins && given["degrees"].Word != "":
		return nil, ondo.Invalid("degrees applies to links only, and these data are wins")
	case sizes != Biased && given["bias"].Numbers != nil:
		return nil, ondo.Invalid("bias applies to biased sizes only, and these are %s", sizes)
	case math.Abs(given.Number("bias", 0)) > 100:
		return nil, ondo.Invalid("bias cannot be %s: give a number from -100 to 100", given["bias"])
	case groups < m.named():
		return nil, ondo.Invalid("groups cannot be %d: the evidence about items names %d", groups, m.named())
	case float64(groups)*float64(len(m.other)) > mostMessages:
		return nil, ondo.Invalid("%d groups are too many for %d pairs: give --groups 1..%d", groups, len(m.other)/2, mostMessages/len(m.other))
	}
	settings := ondo.Settings{
		"pairs": ondo.Word(string(m.kind)), "sizes": ondo.Word(sizes), "shape": ondo.Number(given.Number("shape", 1)),
		ondo.Temperature: ondo.Number(given.Number(ondo.Temperature, 1)),
	}
	if sizes == Biased {
		settings["bias"] = ondo.Number(given.Number("bias", usualBias))
	}
	if m.kind == Links {
		settings["degrees"] = ondo.Word(cmp.Or(given["degrees"].Word, Either))
	}
	return m.newSystem(settings, groups), nil
}

// Largest lets belief propagation look ahead, until two more groups have not helped. Past
// a dozen it leaves the search to the caller, who can report progress and keep time.
func (m *model) Largest(ctx context.Context, settings ondo.Settings, o ondo.Options) (ondo.System, error) {
	const lookAhead = 12
	first, err := m.At(settings)
	if err != nil {
		return nil, err
	}
	s, best, least := first.(*system), 1, math.Inf(1)
	for {
		found, err := s.propagate(ctx, o)
		if err != nil && ctx.Err() != nil && s.groups > 2 {
			// The sizes that were solved are still worth reporting.
			return s.resized(s.groups - 1), nil
		}
		if err != nil {
			return nil, err
		}
		if cost := found.energy - m.LogSizePrior(s.groups); cost < least {
			best, least = s.groups, cost
		}
		if s.groups >= min(best+2, m.items, lookAhead, mostMessages/len(m.other)) {
			return s, nil
		}
		s = s.resized(s.groups + 1)
	}
}
