// Package outdir writes the folder of --out. Each file appears whole or not at
// all, and nothing that ondo did not write is replaced or removed.
//
// A manifest in the folder holds the hash of each file that ondo wrote. It is
// updated before the files are, so that a killed run leaves no file of its own
// unlisted. Subfolders are left alone.
package outdir

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ondo-bayes/ondo"
)

// stagePrefix starts the name of the folder in which new files wait.
const stagePrefix = ".ondo-stage-"

// File is a file to be written. Write may run at the same time as other files'.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Dir is a folder that was found fit to take a command's files.
type Dir struct{ path, command string }

// Open checks, leaving no trace, that a command will be able to write to a
// folder. It refuses one in which a file of the given names is not ondo's, or in
// which a file that the command wrote earlier was edited or is among the inputs.
func Open(path, command string, names, inputs []string) (*Dir, error) {
	if err := probe(path); err != nil {
		return nil, &ondo.InputError{Err: cannotWrite("to the folder "+path, err)}
	}
	m, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	names = slices.Concat(names, m.writtenBy(command))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		file := filepath.Join(path, name)
		_, listed := m[name]
		switch foreign := m.foreign(path, name); {
		case foreign && listed:
			return nil, ondo.Invalid("%s was changed since ondo wrote it, and would be lost: move it, or give another --out", file)
		case foreign:
			return nil, ondo.Invalid("%s was not written by ondo, and would be lost: move it, or give another --out", file)
		case slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, file) }):
			return nil, ondo.Invalid("%s is an input, and would be lost: give another --out", file)
		}
	}
	return &Dir{path, command}, nil
}

// probe tries a small file in the folder, or in its nearest parent that exists.
func probe(path string) error {
	for filepath.Dir(path) != path {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		path = filepath.Dir(path)
	}
	file, err := os.CreateTemp(path, ".ondo-*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write([]byte{0})
	return cmp.Or(err, file.Close(), os.Remove(file.Name()))
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (m manifest) writtenBy(command string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(name string) bool { return m[name].Command != command })
}

// Write puts the files in place of all that the command wrote there before, and
// returns their names. So that no work is lost, a file whose name is taken by one
// of the user's gets another, such as clusters.ondo.csv. If a file cannot be
// made, as on a full disk, the earlier ones stay as they were.
func (d *Dir) Write(files []File) ([]string, error) {
	stage, err := d.newStage()
	if err != nil {
		return nil, cannotWrite("to the folder "+d.path, err)
	}
	defer os.RemoveAll(stage) //nolint:errcheck // The next run removes what is left.
	hashes, err := d.fill(stage, files)
	if err != nil {
		return nil, err
	}
	m, err := readManifest(d.path)
	if err != nil {
		return nil, err
	}
	stale, names := m.writtenBy(d.command), make([]string, len(files))
	for i, file := range files {
		name, ending := file.Name, filepath.Ext(file.Name)
		for m.foreign(d.path, name) {
			if name = strings.TrimSuffix(name, ending) + ".ondo" + ending; len(name) > len(file.Name)+50 {
				return nil, cannotWrite(filepath.Join(d.path, file.Name), fs.ErrExist)
			}
		}
		names[i], m[name] = name, entry{d.command, append(m[name].SHA256, hashes[i])}
	}
	if err := m.write(d.path); err != nil {
		return nil, err
	}
	for i, name := range names {
		if err := os.Rename(filepath.Join(stage, files[i].Name), filepath.Join(d.path, name)); err != nil {
			return nil, cannotWrite(filepath.Join(d.path, name), err)
		}
		m[name] = entry{d.command, hashes[i : i+1]}
	}
	for _, name := range stale {
		if slices.Contains(names, name) {
			continue
		}
		if !m.foreign(d.path, name) {
			if err := os.Remove(filepath.Join(d.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		delete(m, name)
	}
	return names, m.write(d.path)
}

// newStage also removes the stages of runs that were killed.
func (d *Dir) newStage() (string, error) {
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), stagePrefix) {
			_ = os.RemoveAll(filepath.Join(d.path, e.Name()))
		}
	}
	return os.MkdirTemp(d.path, stagePrefix)
}

// fill writes the files to the stage, and returns their hashes.
func (d *Dir) fill(stage string, files []File) ([]string, error) {
	hashes, errs := make([]string, len(files)), make([]error, len(files))
	var writers sync.WaitGroup
	open := make(chan struct{}, 16)
	for i, file := range files {
		if !plain(file.Name) {
			errs[i] = fmt.Errorf("%q cannot be the name of a file", file.Name)
			break
		}
		open <- struct{}{}
		writers.Go(func() {
			hash := sha256.New()
			err := create(filepath.Join(stage, file.Name), func(w io.Writer) error { return file.Write(io.MultiWriter(w, hash)) })
			hashes[i], errs[i] = hex.EncodeToString(hash.Sum(nil)), cannotWrite(filepath.Join(d.path, file.Name), err)
			<-open
		})
	}
	writers.Wait()
	return hashes, cmp.Or(errs...)
}
