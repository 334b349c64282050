package protocol

import (
	"errors"
	"fmt"
	"slices"
)

// Kind selects the executor that runs a job.
type Kind string

// The job kinds.
const (
	KindIndex  Kind = "index"
	KindRole   Kind = "role"
	KindTrial  Kind = "trial"
	KindRecord Kind = "record"
	KindScript Kind = "script"
)

// Spec holds the arguments of a job's kind. The field of that kind is set, and no other.
type Spec struct {
	Index  *IndexSpec  `json:"index,omitempty"`
	Role   *RoleSpec   `json:"role,omitempty"`
	Trial  *TrialSpec  `json:"trial,omitempty"`
	Record *RecordSpec `json:"record,omitempty"`
	Script *ScriptSpec `json:"script,omitempty"`
}

// Descriptor is all that the coordinator and the workers' lease loop know about a job kind. They
// ask it, and never compare kinds.
type Descriptor struct {
	Kind Kind
	// HasArgs reports whether a spec holds this kind's arguments, and Check, which may be nil, refuses bad ones.
	HasArgs func(Spec) bool
	Check   func(Spec) error
	// Default is the spec of a request that gives no arguments. It is empty if the kind needs some.
	Default Spec
	// RunsCode means that the job may run the repo's code, and so takes an execution profile. Other jobs run as observers.
	RunsCode bool
	// NeedsModel keeps the job from a worker that has no model configured, while another worker has one.
	NeedsModel bool
	// ReadsTree means that a request which names no revision is about the working tree, and not about HEAD.
	ReadsTree bool
	// OneAtATime means that a repo runs one job of this kind at a time. A request that equals one
	// which has yet to start is then answered with that job, since a second run would add nothing.
	OneAtATime bool
}

var descriptors = []Descriptor{
	{
		Kind: KindIndex, HasArgs: func(s Spec) bool { return s.Index != nil }, Default: Spec{Index: &IndexSpec{}},
		ReadsTree: true, OneAtATime: true,
	},
	{
		Kind: KindRole, HasArgs: func(s Spec) bool { return s.Role != nil },
		RunsCode: true, NeedsModel: true,
		Check: func(s Spec) error {
			if s.Role.Name == "" {
				return errors.New("a role job needs the name of a role")
			}
			return nil
		},
	},
	{Kind: KindTrial, HasArgs: func(s Spec) bool { return s.Trial != nil }},
	{
		Kind: KindRecord, HasArgs: func(s Spec) bool { return s.Record != nil }, Default: Spec{Record: &RecordSpec{}},
		RunsCode: true, OneAtATime: true,
	},
	{
		Kind: KindScript, HasArgs: func(s Spec) bool { return s.Script != nil }, RunsCode: true,
		Check: func(s Spec) error {
			if s.Script.Command == "" {
				return errors.New("a script job needs a command")
			}
			return nil
		},
	},
}

// Kinds lists the job kinds.
var Kinds = func() (kinds []Kind) {
	for _, d := range descriptors {
		kinds = append(kinds, d.Kind)
	}
	return kinds
}()

// ParseKind checks the name of a job kind.
func ParseKind(name string) (Kind, error) { return parse("job kind", name, Kinds) }

// Descriptor returns the kind's descriptor, which is empty for an unknown kind.
func (k Kind) Descriptor() Descriptor {
	if at := slices.Index(Kinds, k); at >= 0 {
		return descriptors[at]
	}
	return Descriptor{}
}

// Validate checks that the spec fits kind.
func (s Spec) Validate(kind Kind) error {
	if _, err := ParseKind(string(kind)); err != nil {
		return err
	}
	for _, d := range descriptors {
		if d.HasArgs(s) != (d.Kind == kind) {
			return fmt.Errorf("a job of kind %s takes the %q arguments and no others", kind, kind)
		}
	}
	if check := kind.Descriptor().Check; check != nil {
		return check(s)
	}
	return nil
}
