package drawfile

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ondo-bayes/ondo"
)

// preamble has the settings that readers of CmdStan CSV look for. The algorithm
// is the one whose files carry no Hamiltonian diagnostics.
const preamble = `# stan_version_major = 2
# stan_version_minor = 35
# stan_version_patch = 0
# model = %s
# method = sample
#   sample
#     num_samples = %d
#     num_warmup = 0
#     save_warmup = 0
#     thin = 1
#     algorithm = fixed_param
# id = %d
# random
#   seed = %d
# sampled_by = ondo
# ondo_engine = %s
`

// Write writes one chain, counted from 0, as CmdStan CSV at full precision. The
// result gives the model, engine and seed for the comments.
func Write(w io.Writer, draws *ondo.Draws, chain int, r *ondo.Result) error {
	if chain < 0 || chain >= len(draws.Chains) {
		return fmt.Errorf("there is no chain %d among %d", chain, len(draws.Chains))
	}
	word := func(text string) string { return cmp.Or(strings.Join(strings.Fields(text), "_"), "unknown") }
	if _, err := fmt.Fprintf(w, preamble, word(r.Model), len(draws.Chains[chain]), chain+1, r.Seed, word(r.Engine)); err != nil {
		return err
	}
	out, cells := csv.NewWriter(w), make([]string, len(draws.Names))
	for j, name := range draws.Names {
		cells[j] = dotted(name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for _, draw := range draws.Chains[chain] {
		for j := range cells {
			cells[j] = strconv.FormatFloat(draw[j], 'g', -1, 64)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
