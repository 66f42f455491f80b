package hmc_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/hmc"
)

func TestOnlyInfiniteEvidenceIsRefused(t *testing.T) {
	const (
		bySD  = "for (i in 1:N) { y[i] ~ dnorm(mu, pow(s, -2)) }; mu ~ dnorm(0, 1e-4); "
		byTau = "for (i in 1:N) { y[i] ~ dnorm(mu, tau) }; mu ~ dnorm(0, 1); "
		walk  = `x[1] ~ dnorm(0, 0.1); for (i in 2:N) { x[i] ~ dnorm(x[i - 1], pow(q, -2)) }
			for (i in 1:N) { y[i] ~ dnorm(x[i], pow(s, -2)) }; q ~ dunif(0, 5); `
	)
	tied := func(count int, value float64) []float64 { return slices.Repeat([]float64{value}, count) }
	// The name of each is the parameter at fault, or says why the evidence is finite.
	infinite := []known{
		{name: "s", y: tied(4, 2.3), text: bySD + "s ~ dunif(0, 3)"},
		{name: "s", y: tied(2, 150), text: bySD + "s ~ dexp(1)"},
		{name: "s", y: tied(5, 0), text: "for (i in 1:N) { y[i] ~ dnorm(0, pow(s, -2)) }; s ~ dexp(1)"},
		{name: "s", y: tied(6, 1), text: `for (i in 1:N) { y[i] ~ dt(mu, pow(s, -2), 4) }
			mu ~ dnorm(0, 1); s ~ dexp(1)`},
		{name: "tau", y: tied(6, 1), text: byTau + "tau ~ dpar(1, 1)"},
		{name: "s", y: []float64{1.3, 1.6, 1.9, 2.2, 2.5}, text: `for (i in 1:N) { y[i] ~ dnorm(a + b * i, pow(s, -2)) }
			a ~ dnorm(0, 1); b ~ dnorm(0, 1); s ~ dunif(0, 3)`},
	}
	finite := []known{
		{name: "one row", y: tied(1, 2.3), text: bySD + "s ~ dunif(0, 3)"},
		{name: "nearly tied", y: []float64{1, 1, 1 + 1e-8}, text: bySD + "s ~ dunif(0, 3)"},
		{name: "the prior falls off", y: tied(3, 2.3), text: bySD + "s ~ dgamma(2.5, 1)"},
		{name: "a vague precision", y: tied(4, 2.3), text: byTau + "tau ~ dgamma(0.001, 0.001)"},
		{name: "a random walk", y: noise(8, 0, 1), text: walk + "s ~ dunif(0, 5)"},
		{name: "far from zero", y: noise(8, 500, 1), text: strings.Replace(walk, "0.1", "1e-6", 1) + "s ~ dunif(0, 5)"},
		{name: "a tiny wall", y: []float64{1e-9, 2e-9}, text: "for (i in 1:N) { y[i] ~ dunif(0, top) }; top ~ dexp(1)"},
		funnel(),
	}
	start := func(k known, seed uint64) error {
		system, err := k.model(t).At(nil)
		if err == nil {
			_, err = hmc.Engine{}.Start(t.Context(), system, ondo.Options{Seed: seed})
		}
		return err
	}
	for seed := range uint64(2) {
		for _, k := range infinite {
			err := start(k, seed)
			if !errors.Is(err, hmc.ErrInfinite) || !strings.Contains(err.Error(), " as "+k.name+" nears") {
				t.Errorf("%s of %v gives the error %v", k.text, k.y, err)
			}
		}
		for _, k := range finite {
			if err := start(k, seed); errors.Is(err, hmc.ErrInfinite) {
				t.Errorf("%s: %v", k.name, err)
			}
		}
	}
}
