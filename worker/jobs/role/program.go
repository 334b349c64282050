package role

import (
	"os"
	"slices"

	"mars/configs/roles"
	"mars/protocol"
	"mars/tools"
	"mars/tools/sandbox"
	"mars/worker/acp"
	"mars/worker/agent"
	"mars/worker/model"
)

// passesOn reports whether an agent program gets one of the role's tools from mars.
//
// None gets a tool that runs a command, which would wait for the agent's own sandbox to end. One that
// may write gets no file or git tool either. It has its own, and mars's run outside the sandbox, where
// the agent could swap a path between their check and their use of it.
func passesOn(tool *tools.Tool, mayWrite bool) bool {
	switch {
	case slices.Contains([]string{roles.DispositionTool, "ticket_create", "record_decision"}, tool.Name):
		return true
	case mayWrite:
		return isGraphTool(tool.Name) && tool.Access == tools.ReadOnly
	}
	return tool.Access == tools.ReadOnly || isEditTool(tool.Name)
}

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
		return !passesOn(tool, mayWrite)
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
