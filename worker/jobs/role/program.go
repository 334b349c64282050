package role

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"mars/configs/roles"
	"mars/internal/failure"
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
// may write gets no file or git tool either. It has its own, and mars's git tools would not see its
// commits, which leave the sandbox only when it ends.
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
func (j *job) startProgram(ctx context.Context, work agent.Job) (roleAgent, error) {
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
	return acp.New(j.pausingAgent(ctx, work), acp.Options{
		Program: j.model.program, Model: j.model.Model, Mars: j.Program, Root: j.root, Runner: runner,
		Wrap:     func(argv []string) []string { return tools.InProject(j.root, argv) },
		MayWrite: mayWrite, Verified: mayWrite && j.builds(),
	}), nil
}

// pausingAgent returns work whose tools and checkpoints keep the agent still, since they use its tree from outside the sandbox.
func (j *job) pausingAgent(ctx context.Context, work agent.Job) agent.Job {
	commands, call, checkpoint := j.session.Sandbox.Job, work.Call, work.Checkpoint
	work.Call = func(ctx context.Context, name string, args json.RawMessage) (out agent.Output) {
		if name == roles.DispositionTool { // it opens no file, and a job must be able to end on a host that cannot pause
			return call(ctx, name, args)
		}
		if err := commands.Paused(ctx, func() { out = call(ctx, name, args) }); err != nil {
			return agent.Output{Failed: true, Text: "error: " + failure.Line(err)}
		}
		return out
	}
	work.Checkpoint = func(at agent.Checkpoint) {
		if at.AfterTools {
			// The last checkpoint of a cancelled job is still wanted.
			err := commands.Paused(context.WithoutCancel(ctx), func() { checkpoint(at) })
			if err == nil {
				return
			}
			work.Meter.Notice("the files are not in this checkpoint", failure.Line(err))
			at.AfterTools = false
		}
		checkpoint(at)
	}
	return work
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
