package drawfile

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/stats/diagnose"
)

func TestWrittenDrawsReadBackExactly(t *testing.T) {
	m := newMatrix(60, 4)
	draws := &ondo.Draws{Names: []string{"mu[1,12]", "tau.y", "w[a,b]", "log_lik"}, Chains: [][][]float64{m[:30], m[30:]}}
	result := &ondo.Result{Model: "my\nmodel", Seed: 7}
	var texts []string
	for chain := range draws.Chains {
		var b strings.Builder
		if err := Write(&b, draws, chain, result); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, b.String())
	}
	if !strings.Contains(texts[1], "\nlp__,mu.1.12,tau.y,\"w[a,b]\",log_lik\n") || !strings.Contains(texts[1], "# id = 2\n") {
		t.Errorf("written as\n%s", texts[1])
	}
	got := mustCheck(t, Options{}, texts...)
	if want := diagnose.All(draws, 1); !maps.Equal(got.Parameters, want) || got.Model != "my_model" {
		t.Errorf("%s: %v, want %v", got.Model, got.Parameters, want)
	}
	if err := Write(io.Discard, draws, 2, result); err == nil {
		t.Error("a third chain was written")
	}
}

func TestTheLogDensityIsWrittenFirst(t *testing.T) {
	var b strings.Builder
	draws := &ondo.Draws{Names: []string{"a", "lp__"}, Chains: [][][]float64{{{1, -2.5}}}}
	if err := Write(&b, draws, 0, &ondo.Result{}); err != nil || !strings.Contains(b.String(), "\nlp__,a\n-2.5,1\n#") {
		t.Errorf("%v, written as\n%s", err, b.String())
	}
}
