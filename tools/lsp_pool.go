package tools

import (
	"context"
	"os/exec"
	"slices"

	"mars/configs"
	"mars/internal/home"
	"mars/internal/repo"
	"mars/protocol"
	"mars/tools/lsp"
	"mars/tools/sandbox"
)

// servers returns the session's language servers. None runs until it is asked something.
func (s *Session) servers() (*lsp.Pool, error) {
	return shared(s, "language servers", func() (*lsp.Pool, error) {
		if err := home.MkdirAll(s.Home.Cache("lsp")); err != nil {
			return nil, err
		}
		state, err := repo.RealPath(s.Home.Cache("lsp"))
		if err != nil {
			return nil, err
		}
		o := lsp.Options{Root: s.Root, Settings: s.Config.LSP, StateDir: state, Trusted: s.Profile == protocol.ProfileHost}
		if !o.Trusted {
			if err := sandbox.Available(); err == nil {
				o.Confine = confiner(*s.Sandbox)
			} else if s.Profile == protocol.ProfileIsolated {
				return nil, err
			}
		}
		return lsp.NewPool(o), nil
	})
}

// confiner gives a server the sandbox of a command, less the network and all that it could
// write: an observer can start one, and with it the repo's build scripts.
func confiner(box sandbox.Sandbox) lsp.Confiner {
	return func(c lsp.Command) (*exec.Cmd, error) {
		own := box
		own.Network, own.Writable = false, []string{c.State}
		own.ReadOnly = slices.Concat(box.ReadOnly, c.Reads)
		// The pool ends the process; no one call's context may.
		return own.Reader(context.Background(), c.State, c.Argv...)
	}
}

// SurveyServers says which language servers an observer could use on a repo.
func SurveyServers(ctx context.Context, root string, cfg *configs.Config) []lsp.Installation {
	o := lsp.Options{Root: root, Settings: cfg.LSP}
	if sandbox.Available() == nil {
		o.Confine = confiner(sandbox.Sandbox{Root: root})
	}
	return lsp.Survey(ctx, o)
}
