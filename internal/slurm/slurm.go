// Package slurm submits a job in parts, and one more job to run when they have ended.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ondo-bayes/ondo"
)

// Plan is the work to submit. Commands are lists of words, which no shell expands.
type Plan struct {
	// Part I, from 1 to Parts, is the command Before, the word I/Parts, and After.
	Before, After []string
	Parts         int
	// Finish is run once they have all ended, whether or not they succeeded.
	Finish []string
	// Directory is where the commands run, and Logs where their output goes.
	Directory, Logs string
	// Options are the user's own, for every call of sbatch; see [Options].
	Options []string
}

// Jobs holds the ids of what was submitted.
type Jobs struct {
	Arrays []string `json:"arrays"`
	Finish string   `json:"merge"`
}

// Options splits text such as "-p short --time=10" into arguments for sbatch. A
// value keeps its spaces.
func Options(text string) ([]string, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "-") {
		return nil, errors.New(`give options of sbatch, such as "--partition=short --time=30"`)
	}
	var args []string
	for _, option := range regexp.MustCompile(`\s+-`).Split(" "+text, -1)[1:] {
		option = "-" + strings.TrimSpace(option)
		name := option[:strings.IndexAny(option+" ", "= ")]
		if slices.Contains([]string{"--array", "--wrap", "--test-only"}, name) || strings.HasPrefix(name, "-a") {
			return nil, fmt.Errorf("ondo makes the array and its script itself, so leave out %s", name)
		}
		if value, spaced := strings.CutPrefix(option, name+" "); spaced {
			args = append(args, name, strings.TrimSpace(value))
		} else {
			args = append(args, option)
		}
	}
	return args, nil
}

// Submit submits as many arrays as the cluster's MaxArraySize calls for.
func Submit(ctx context.Context, p Plan) (Jobs, error) {
	var jobs Jobs
	if _, err := exec.LookPath("sbatch"); err != nil {
		return jobs, ondo.Invalid("sbatch is not on the PATH; with another scheduler, use --shard and ondo merge")
	}
	limit := maxArraySize(ctx)
	for done := 0; done < p.Parts; {
		count, array := 1, []string{"--job-name=ondo-scan", p.log("part-%j.log")}
		var required []string
		if limit > 0 {
			count, array[1] = min(limit, p.Parts-done), p.log("part-%A_%a.log")
			required = []string{fmt.Sprintf("--array=0-%d", count-1)}
		}
		part := fmt.Sprintf(`%s "$((%d + ${SLURM_ARRAY_TASK_ID:-0}))/%d" %s`, quote(p.Before), done+1, p.Parts, quote(p.After))
		id, err := p.sbatch(ctx, part, array, required)
		if err != nil {
			return jobs, err
		}
		jobs.Arrays, done = append(jobs.Arrays, id), done+count
	}
	var err error
	jobs.Finish, err = p.sbatch(ctx, quote(p.Finish), []string{"--job-name=ondo-merge", p.log("merge-%j.log")},
		[]string{"--dependency=afterany:" + strings.Join(jobs.Arrays, ":")})
	return jobs, err
}

// maxArraySize is Slurm's default if the cluster does not say, and 0 if it has no arrays.
func maxArraySize(ctx context.Context) int {
	config, _ := exec.CommandContext(ctx, "scontrol", "show", "config").Output() // sbatch will report a cluster that is down
	if match := regexp.MustCompile(`MaxArraySize\s*=\s*(\d+)`).FindSubmatch(config); match != nil {
		if size, err := strconv.Atoi(string(match[1])); err == nil {
			return size
		}
	}
	return 1001
}

func (p Plan) log(pattern string) string {
	return "--output=" + filepath.Join(strings.ReplaceAll(p.Logs, "%", "%%"), pattern)
}

// sbatch submits a shell command. The user's options override the defaults, but not
// what is required.
func (p Plan) sbatch(ctx context.Context, command string, defaults, required []string) (id string, err error) {
	// Work is stored as it ends, so a job that is put back in the queue loses little.
	usual := []string{"--cpus-per-task=1", "--requeue", "--open-mode=append"}
	cmd := exec.CommandContext(ctx, "sbatch", slices.Concat(usual, defaults, p.Options, required, []string{"--parsable"})...)
	cmd.Dir = p.Directory
	cmd.Stdin = strings.NewReader("#!/bin/sh\ncd " + quote([]string{p.Directory}) + " && exec " + command + "\n")
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	// With --wait, sbatch gives an id and yet fails if the job did.
	out, err := cmd.Output()
	if id = regexp.MustCompile(`(?m)^\d+`).FindString(string(out)); id == "" {
		return "", fmt.Errorf("sbatch refused the job: %w", errors.Join(err, errors.New(strings.TrimSpace(complaint.String()))))
	}
	return id, nil
}

func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
