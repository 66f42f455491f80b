package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ondo-bayes/ondo/fit"
)

func fitCommand(offered []model) *cobra.Command {
	return withModels(&cobra.Command{
		Use:     "fit MODEL DATA...",
		Short:   "Fit one posterior: estimates, free energy, criteria and the verdict",
		Example: "  ondo fit mixture examples/faithful.csv --out faithful\n  ondo fit mixture --help",
	}, offered, fitModel)
}

func fitModel(m model) *cobra.Command {
	cmd := &cobra.Command{
		Use: m.name + " " + m.usage, Args: m.check, Example: m.exampleOf("fit", m.example),
		Long: m.doc + ".\n\nA number fixes a hyperparameter, and auto learns it from the data.",
	}
	options, load, out := fitFlags(cmd, m), m.loader(cmd.Flags()), outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if err := out.open(files, resultNames...); err != nil {
			return err
		}
		bar := startProgress(cmd, "reading")
		defer bar.stop()
		data, source, err := load(cmd.Context(), input{files, cmd.InOrStdin(), options.Threads})
		if err != nil {
			return err
		}
		options.Detail, options.Progress = out.wantsFiles(), bar.fitting
		began := time.Now()
		result, err := fit.Run(cmd.Context(), data, *options)
		if err != nil {
			return withLines(source, err)
		}
		bar.stop()
		result.Data = source
		shown := resultOutcome(result)
		shown.outOfTime = !result.Trusted && options.MaxTime > 0 && time.Since(began) >= options.MaxTime
		return out.finish(shown)
	}
	return cmd
}
