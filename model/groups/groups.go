// Package groups sorts items into groups from what is known about pairs of them: the
// links of a network, or the results of games. It is Iba's classification with doubt, so
// the answer is a probability for each item.
//
// The rates and chances between groups of this stochastic block model are integrated out (likelihood.go), which
// leaves a distribution over labellings (system.go). A tiny one is enumerated. A small one is sampled, by a heat
// bath (chain.go) under replica exchange or by jumps between numbers of groups (proposals.go, walker.go). A large
// one is approximated by belief propagation (propagator.go), adding a group at a time (path.go) and confirmed by
// independent searches (restart.go). A network with many groups has too many optima for that. There a blocked Gibbs
// sampler (blocked.go) merges and splits groups (mergesplit.go) in several searches (searches.go), which are pooled
// (pooled.go). Every engine ends in a summary (summary.go), which gives the [Estimate].
//
// Links cannot repeat, which matters for hubs (masses.go), and may have a direction (direction.go). Games are also
// weighed as a ranking with a home advantage (league.go, ranking.go), and forecast from both (forecast.go).
//
// Under degree correction a linked pair's term is matched by a gamma form, and the masses pay for themselves by
// their Bayes factor. The Bayes factor of a home advantage is measured in the ranking, and credited to the groups
// too.
package groups

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Definition offers the model to the command line.
func Definition() ondo.Definition[Data] {
	return ondo.Definition[Data]{
		Name: name, Doc: "Groups of items, from a network's links or from the results of games",
		Example: "examples/karate.csv --out karate", Hypers: hypers(), New: New, Truth: Truth, TruthDoc: truthDoc,
		Predict:        Predict,
		GeneralEngines: []string{"exact", "jump", "exchange", "tempering", "anneal", "gibbs", "belief"},
	}
}

const name = "groups"

func hypers() []ondo.Hyper {
	choice := func(name, doc string, choices ...string) ondo.Hyper {
		return ondo.Hyper{Name: name, Kind: ondo.Choice, Choices: choices, Doc: doc}
	}
	return []ondo.Hyper{
		choice("pairs", "what the table holds: links or wins (default: worked out)", string(Links), string(Wins)),
		{Name: "groups", Kind: ondo.Size, Doc: "number of groups, or a range (default: by free energy)"},
		choice("sizes", "prior on the groups' sizes: similar, unknown, equal or biased (default similar)",
			Similar, Unknown, Equal, Biased),
		{Name: "bias", Kind: ondo.Real, Learnt: true,
			Doc: "h of biased sizes, whose shares run from exp(h) to exp(-h) (default auto)"},
		choice("degrees", "degree correction for links: auto, plain or corrected (default auto)",
			Either, Plain, Corrected),
		choice("direction", "whether groups set the way that links run: auto, used or ignored (default auto)",
			Either, Used, Ignored),
		choice("structure", "what explains games: auto, groups or ranking (default auto; groups if they are given)",
			Either, InGroups, InRanking),
		choice("home", "an advantage for the side named first in games: auto or none (default auto)", Either, None),
		{Name: "shape", Kind: ondo.Scale, Below: 1e6,
			Doc: "shape of the priors between groups; a larger one expects less contrast (default 1)"},
		{Name: ondo.Temperature, Kind: ondo.Scale, Doc: "temperature of the likelihood (default 1)"},
	}
}

type model struct {
	data Data
	*network
	notes []string
	// ordered is that of the [merger].
	ordered bool
	// senderOdds is [network.rankSenders], and rankings holds the ranking of games with and without home.
	senderOdds func() float64
	rankings   memo[string, *ranking]
	games      []Pair
	spectra    memo[spectrumKey, *spectrum]
	// likelihoods and paths are shared by the systems of all sizes.
	likelihoods memo[likelihoodKey, *likelihood]
	paths       memo[systemKey, *path]
}

var _ interface {
	ondo.Planner
	ondo.Subsetter
} = (*model)(nil)

type likelihoodKey struct {
	degrees, direction, home string
	shape                    float64
}

// systemKey is a system's settings without its number of groups.
type systemKey struct {
	likelihoodKey
	sizes      string
	bias, beta float64
}

// memo keeps the latest few values of a costly function.
type memo[Key comparable, Value any] struct {
	lock   sync.Mutex
	keys   []Key
	values []Value
}

func (m *memo[Key, Value]) get(key Key, compute func() Value) Value {
	const most = 8 // enough for the values that a search for a hyperparameter comes back to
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
	g, err := d.merged()
	if err != nil {
		return nil, err
	}
	if len(g.pairs) == 0 {
		return nil, ondo.Invalid("no two different items have a link or a game")
	}
	n := newNetwork(d.Kind, len(d.Names), g)
	m := &model{
		data: d, network: n, notes: append(g.notes, n.componentNotes()...), ordered: g.ordered,
		senderOdds: sync.OnceValue(n.rankSenders),
	}
	if d.Kind == Wins {
		m.games = d.games(g)
	}
	return m, nil
}

func (*model) Name() string         { return name }
func (*model) Hypers() []ondo.Hyper { return hypers() }
func (m *model) Len() int           { return len(m.data.Pairs) }

// Subset keeps every item, and some of the rows.
func (m *model) Subset(rows []int) (ondo.Model, error) {
	d := m.data
	d.Pairs = lists.Pick(m.data.Pairs, rows)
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
			row[r] = numerics.LogMeanExp(own)
		}
	}
	return logs
}

// mostMessages bounds the numbers in belief propagation's messages, to 8 GB.
const mostMessages = 1e9

// checkKind refuses settings that are for the other kind of data.
func (m *model) checkKind(given ondo.Settings) error {
	if pairs := Kind(given["pairs"].Word); pairs != "" && pairs != m.kind {
		return ondo.Invalid("pairs cannot be %s: these data are %s", pairs, m.kind)
	}
	foreign, other := []string{"degrees", "direction"}, Links
	if m.kind == Links {
		foreign, other = []string{"structure", "home"}, Wins
	}
	for _, name := range foreign {
		if given[name].Word != "" {
			return ondo.Invalid("%s applies to %s only, and these data are %s", name, other, m.kind)
		}
	}
	return nil
}

// treatments gives the settings of the data's own kind. An order of rows that means nothing is not weighed.
func (m *model) treatments(given ondo.Settings) ondo.Settings {
	weighed := func(name, otherwise string) ondo.Setting {
		word := cmp.Or(given[name].Word, Either)
		if word == Either && !m.ordered {
			word = otherwise
		}
		return ondo.Word(word)
	}
	if m.kind == Links {
		degrees := ondo.Word(cmp.Or(given["degrees"].Word, Either))
		return ondo.Settings{"degrees": degrees, "direction": weighed("direction", Ignored)}
	}
	return ondo.Settings{"structure": ondo.Word(cmp.Or(given["structure"].Word, Either)), "home": weighed("home", None)}
}

func (m *model) At(given ondo.Settings) (ondo.System, error) {
	if err := m.checkKind(given); err != nil {
		return nil, err
	}
	groups, sizes := int(given.Number("groups", 1)), cmp.Or(given["sizes"].Word, Similar)
	switch {
	case given["structure"].Word == InRanking &&
		(groups > 1 || given.Number(ondo.Temperature, 1) != 1 || m.named() > 0):
		return nil, ondo.Invalid("a ranking has no groups, no temperature and no use for evidence about items: " +
			"leave out those, or `structure`")
	case sizes != Biased && given["bias"].Numbers != nil:
		return nil, ondo.Invalid("bias applies to biased sizes only, and these are %s", sizes)
	case math.Abs(given.Number("bias", 0)) > 100:
		return nil, ondo.Invalid("bias cannot be %s: give a number from -100 to 100", given["bias"])
	case groups < m.named():
		return nil, ondo.Invalid("groups cannot be %d: the evidence about items names %d", groups, m.named())
	case float64(groups)*float64(len(m.Neighbour)) > mostMessages:
		return nil, ondo.Invalid("%d groups are too many for %d pairs: give `groups=1..%d`",
			groups, len(m.Neighbour)/2, mostMessages/len(m.Neighbour))
	}
	settings := ondo.Settings{
		"pairs": ondo.Word(string(m.kind)), "sizes": ondo.Word(sizes),
		"shape":          ondo.Number(given.Number("shape", 1)),
		ondo.Temperature: ondo.Number(given.Number(ondo.Temperature, 1)),
	}
	if sizes == Biased {
		settings["bias"] = ondo.Number(given.Number("bias", usualBias))
	}
	maps.Copy(settings, m.treatments(given))
	return m.newSystem(settings, groups), nil
}
