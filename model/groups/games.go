package groups

import (
	"context"
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// contest is groups against a plain ranking, which are equally likely beforehand.
type contest struct {
	*ranking
	// energy is the ranking's free energy, and share its probability against the groups'.
	energy, share float64
	// cycle is the probability of groups that beat each other in a cycle.
	cycle float64
}

// A cycle is supported above this probability, and not supported below its complement.
const supported = 0.9

// contest needs the groups' log marginal likelihood. Fewer than three groups cannot make a
// cycle, so three are then weighed too.
func (sum *summary) contest(r ondo.Request, logGroups float64) (*contest, error) {
	coins := sum.resized(1)
	c := &contest{ranking: sum.rank(r.Context)}
	c.energy = -coins.LogLikelihood(coins.labellings.Pack(make([]uint8, sum.items))) - c.logOdds
	c.share = numerics.Logistic(-c.energy - logGroups)
	c.cycle = (1 - c.share) * sum.cycle
	if sum.groups < 3 && sum.items >= 3 {
		three, logThree, err := sum.resized(3).glance(r.Context, r.Derive("three", 0))
		if err != nil {
			return nil, err
		}
		c.cycle = numerics.Logistic(logThree-logAdd(logGroups, -c.energy)) * three.cycle
	}
	c.cycle = min(1, c.cycle)
	return c, nil
}

// glance is a short fit: its summary, and its log marginal likelihood.
func (s *system) glance(ctx context.Context, o ondo.Options) (*summary, float64, error) {
	rng := o.Stream("cycles", 0)
	if s.Engine() == (exact.Engine{}).Name() {
		weights, _ := s.Solve(ctx)
		e, err := s.enumerated(ctx)
		return s.summarise(e, rng), weights.LogTotal(), err
	}
	for _, engine := range []ondo.Engine{exchange.Engine{}, jump.Engine{}} {
		if engine.Name() != s.Engine() {
			continue
		}
		sampler, err := engine.Start(ctx, s, o)
		if err != nil {
			return nil, 0, err
		}
		sampler.Advance(ctx, 128)
		if p := sampler.Posterior(s); p != nil {
			return s.summarise(s.sampled(sampler.Draws(s, 1000)), rng), p.Weights.LogTotal(), nil
		}
	}
	found, err := s.propagate(ctx, o)
	if err != nil {
		return nil, 0, err
	}
	return found.summary(rng), -found.energy, nil
}

func (c *contest) finding(groups int, logGroups float64) string {
	lead, leader := c.energy+logGroups, "A plain ranking is behind"
	if lead < 0 {
		leader = "A plain ranking is ahead of"
	}
	answer := "The games leave open whether there is a cycle"
	if c.cycle > supported {
		answer = "A cycle, as in rock-paper-scissors, is supported"
	} else if c.cycle < 1-supported {
		answer = "A cycle is not supported"
	}
	return fmt.Sprintf("%s: its probability is %s. %s %s by %.1f nats.", answer, prose.Chance(c.cycle), leader, prose.Count(groups, "group"), math.Abs(lead))
}

// describeGames adds the forecasts, averaged over groups and a ranking, and their contest.
// A ranking is not tempered, so it takes part only at temperature 1.
func (sum *summary) describeGames(result *ondo.Result, r ondo.Request) {
	if sum.beta == 1 && !r.Posterior.Relative {
		logGroups := r.Posterior.Weights.LogTotal()
		c, err := sum.contest(r, logGroups)
		if err != nil {
			return
		}
		result.Estimate["cycle"] = map[string]any{"probability": c.cycle, "supported": c.cycle > supported}
		result.Estimate["ranking"] = map[string]any{"free_energy": c.energy, "probability": c.share}
		result.Findings = append(result.Findings, c.finding(sum.groups, logGroups))
		decided := 1 - sum.lik.extraShare(outcome{won: sum.met, extra: sum.extra})
		for at, p := range sum.beats {
			sum.beats[at] = p + c.share*(decided*c.beats(at/sum.items, at%sum.items)-p)
		}
		if r.Detail {
			result.Tables = append(result.Tables, ondo.Table{Name: "ranking", Columns: []ondo.Column{
				{Name: "item", Text: sum.data.Names}, {Name: "strength", Numbers: c.strengths},
			}})
		}
	}
	if sum.beats != nil && r.Detail {
		result.Tables = append(result.Tables, sum.forecasts())
	}
	if sum.items <= mostListedForecast {
		beats := map[string]map[string]float64{}
		for i, first := range sum.data.Names {
			beats[first] = map[string]float64{}
			for j, second := range sum.data.Names {
				if i != j {
					beats[first][second] = rounded(sum.beats[i*sum.items+j])
				}
			}
		}
		result.Estimate["beats"] = beats
	}
}

// mostListedForecast bounds the items whose forecasts are in the result itself.
const mostListedForecast = 200

// forecasts has a row for each pair, whether or not it has met.
func (sum *summary) forecasts() ondo.Table {
	a, b := ondo.Column{Name: "a"}, ondo.Column{Name: "b"}
	numbers := []ondo.Column{{Name: "games"}, {Name: "a_wins"}, {Name: "b_wins"}, {Name: "draw"}}
	games := make([]float64, sum.items)
	for i, first := range sum.data.Names {
		clear(games)
		for end := sum.start[i]; end < sum.start[i+1]; end++ {
			o := sum.outcome(end)
			games[sum.other[end]] = o.won + o.lost + 2*o.extra
		}
		for j := i + 1; j < sum.items; j++ {
			a.Text, b.Text = append(a.Text, first), append(b.Text, sum.data.Names[j])
			won, lost := sum.beats[i*sum.items+j], sum.beats[j*sum.items+i]
			for c, x := range []float64{games[j], won, lost, max(0, 1-won-lost)} {
				if c < 3 || sum.lik.hasExtra {
					numbers[c].Numbers = append(numbers[c].Numbers, rounded(x))
				}
			}
		}
	}
	if !sum.lik.hasExtra {
		numbers = numbers[:3]
	}
	return ondo.Table{Name: "beats", Columns: append([]ondo.Column{a, b}, numbers...)}
}
