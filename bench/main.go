// Command bench times ondo beside its peers and prints the ratios. It installs the
// peers that it lacks, with apt-get and micromamba.
//
//	go run ./bench [JOB...]
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// job is one comparison.
type job struct {
	// debian and conda list the packages that its peers need.
	debian, conda []string
	run           func(*bench) []row
}

// jobs is filled by each file of jobs.
var jobs = map[string]job{}

// row is one line of the table. Less is better in both figures.
type row struct {
	what, peer, unit string
	ours, theirs     float64
	// target is the least ratio of theirs to ours that is wanted.
	target float64
	// note gives the accuracy of both; wrong marks an answer of ours that is off.
	note  string
	wrong bool
}

func main() {
	log.SetFlags(0)
	names := slices.Sorted(maps.Keys(jobs))
	flag.Usage = func() { log.Printf("usage: go run ./bench [JOB...]\njobs: %s", strings.Join(names, " ")) }
	flag.Parse()
	if flag.NArg() > 0 {
		names = flag.Args()
	}
	if err := run(names); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	b, err := newBench()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "job (%s)\tondo\tpeer\t\tratio\ttarget\t\n", simd.Active())
	for _, name := range names {
		j, ok := jobs[name]
		if !ok {
			return fmt.Errorf("there is no job %q; see -h", name)
		}
		log.Println("running", name)
		rows, err := b.attempt(j)
		if err != nil {
			_, _ = fmt.Fprintf(table, "%s\t\t\t\t\t\tFAILED: %v\n", name, err)
		}
		for _, r := range rows {
			verdict := "ok"
			if r.wrong || !(r.theirs/r.ours >= r.target) {
				verdict = "MISS"
			}
			_, _ = fmt.Fprintf(table, "%s\t%.3g %s\t%.3g %s\t%s\t%.3gx\t%.3gx %s\t%s\n",
				r.what, r.ours, r.unit, r.theirs, r.unit, r.peer, r.theirs/r.ours, r.target, verdict, r.note)
		}
	}
	return table.Flush()
}
