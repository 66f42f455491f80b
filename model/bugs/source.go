package bugs

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/bugs/dist"
	"github.com/ondo-bayes/ondo/internal/bugs/syntax"
	"github.com/ondo-bayes/ondo/internal/tape"
)

// MaxSource is the most bytes in a model's text.
const MaxSource = 16 << 20

// Source is a model without its data.
type Source struct {
	name string
	file *syntax.File
	uses map[string]*usage
}

// usage is how a model's text uses a name.
type usage struct {
	indexed, defined, stochastic bool
	// whole is true if it must be a whole number, and sizes lists the variables whose
	// number of elements it sets.
	whole bool
	sizes []string
	// domains lists those of the parameters for which it stands alone.
	domains []dist.Domain
}

// Parse reads the text of a model. Messages call it by the name, such as its path.
func Parse(name, text string) (*Source, error) {
	if len(text) > MaxSource {
		return nil, ondo.Invalid("%s is too long for a model: it has more than %d MB", name, MaxSource>>20)
	}
	file, err := syntax.Parse(text)
	s := &Source{name: name, file: file, uses: map[string]*usage{}}
	if err != nil {
		return nil, s.located(err)
	}
	for _, e := range file.Declared {
		s.note(e)
		for _, extent := range e.Args {
			s.markWhole(extent, "")
		}
	}
	for _, r := range slices.Concat(file.Data, file.Model) {
		s.noteRelation(r)
	}
	return s, nil
}

func (s *Source) use(name string) *usage {
	if s.uses[name] == nil {
		s.uses[name] = &usage{}
	}
	return s.uses[name]
}

func (s *Source) noteRelation(r *syntax.Relation) {
	target := s.use(r.Target.Name)
	target.defined, target.stochastic = target.defined || !r.Stochastic, target.stochastic || r.Stochastic
	for _, e := range []*syntax.Expr{r.Target, r.Value, r.Lower, r.Upper} {
		s.note(e)
	}
	for _, loop := range r.Loops {
		s.note(loop.Over)
		s.markWhole(loop.Over, r.Target.Name)
	}
	for _, index := range r.Target.Args {
		s.markWhole(index, r.Target.Name)
	}
	if family := dist.Find(r.Value.Name); r.Stochastic && family != nil && len(family.Params) == len(r.Value.Args) {
		for i, arg := range r.Value.Args {
			if domain := family.Params[i].Domain; domain == dist.Count {
				s.markWhole(arg, r.Target.Name)
			} else if arg.Kind == syntax.Variable {
				s.use(arg.Name).domains = append(s.use(arg.Name).domains, domain)
			}
		}
	}
}

func (s *Source) note(e *syntax.Expr) {
	e.Walk(func(part *syntax.Expr) {
		if part.Kind == syntax.Variable {
			s.use(part.Name).indexed = s.use(part.Name).indexed || part.Args != nil
		}
		for _, arg := range part.Args {
			if arg != nil && arg.Kind == syntax.Variable && (part.Kind == syntax.Variable || part.Name == ":") {
				s.use(arg.Name).whole = true
			}
		}
	})
}

func (s *Source) markWhole(e *syntax.Expr, sized string) {
	e.Walk(func(part *syntax.Expr) {
		if part.Kind == syntax.Variable {
			u := s.use(part.Name)
			if u.whole = true; sized != "" && !slices.Contains(u.sizes, sized) {
				u.sizes = append(u.sizes, sized)
			}
		}
	})
}

// Names lists every variable that the model mentions.
func (s *Source) Names() []string { return slices.Sorted(maps.Keys(s.uses)) }

// Scalars lists the names that are never indexed and that the data may give: those
// that no relation defines, and those of stochastic nodes.
func (s *Source) Scalars() (constants, stochastic []string) {
	for _, name := range s.Names() {
		switch u := s.uses[name]; {
		case u.indexed || u.defined:
		case u.stochastic:
			stochastic = append(stochastic, name)
		default:
			constants = append(constants, name)
		}
	}
	return constants, stochastic
}

// located puts the file's name to a fault.
func (s *Source) located(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return ondo.Invalid("%s:%d: %s", s.name, fault.Line, fault.Message)
	}
	return err
}

// attempt runs work that may fail with a fault in the model.
func (s *Source) attempt(work func()) (err error) {
	defer func() {
		if cause := recover(); cause == tape.ErrTooLarge { //nolint:errorlint // it is the panic's own value
			err = fmt.Errorf("%s: %w", s.name, ondo.Invalid("the model unrolls to more than %d operations", tape.MaxNodes))
		} else if cause != nil {
			panic(cause)
		}
		err = s.located(err)
	}()
	defer syntax.Catch(&err)
	work()
	return nil
}
