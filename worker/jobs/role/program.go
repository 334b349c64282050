package role

import (
	"os"
	"slices"

	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker/acp"
	"mars/worker/agent"
	"mars/worker/model"
)

// fileTools are the mutating tools that an agent program can get from mars. The others run a
// command, which would wait for the agent's own sandbox to end.
var fileTools = []string{"file_write", "file_edit", "ticket_create", "record_decision"}

// startProgram runs the role with another agent program. Such a program always has a shell, so it
// may write only where the three gates admit shell_exec. Otherwise it sees the tree read-only, in a
// sandbox under any profile, and can change only what the role's tools let it change through mars.
func (j *job) startProgram(work agent.Job) (roleAgent, error) {
	mayWrite := j.offers("shell_exec")
	confined := !mayWrite || j.Profile != protocol.ProfileHost
	if confined {
		if err := sandbox.Available(); err != nil {
			return nil, err
		}
	}
	work.Tools = slices.DeleteFunc(work.Tools, func(offered model.ToolDefinition) bool {
		tool, _ := tools.Lookup(offered.Name) // it came from the registry
		return tool.Access != tools.ReadOnly && !slices.Contains(fileTools, tool.Name)
	})
	runner := func(readable []string) sandbox.Runner {
		if !confined {
			return sandbox.Host{Root: j.root}
		}
		box := *j.session.Sandbox
		box.ReadOnlyRoot, box.ReadOnly = !mayWrite, slices.Concat(box.ReadOnly, readable)
		box.Hidden = slices.DeleteFunc(slices.Clone(box.Hidden), func(path string) bool { return sameFile(path, j.Program) })
		return box
	}
	return acp.New(work, acp.Options{
		Program: j.model.program, Model: j.model.Model, Mars: j.Program, Root: j.root, Runner: runner,
		Wrap:     func(argv []string) []string { return tools.InProject(j.root, argv) },
		MayWrite: mayWrite, Verified: mayWrite && j.builds(),
	}), nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
