package api_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"mars/cmd/mars/app/servetest"
	"mars/configs"
	"mars/coordinator/api"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// TestUsersInOtherReposAreNamedWithinATokensRepos covers the impact of a change, and the context of a role job.
func TestUsersInOtherReposAreNamedWithinATokensRepos(t *testing.T) {
	t.Parallel()
	var prompts sync.Map // by the name of the job's submitter, which its task holds
	s := servetest.StartWith(t, func(*configs.Config) {}, func(req modeltest.Request) modeltest.Answer {
		_, name, _ := strings.Cut(req.Prompt(), "Add, for ")
		prompts.Store(strings.Fields(name)[0], req.Prompt())
		return modeltest.End("no_work")
	})
	library, user := s.IndexAs("calc", servetest.Project).RepoID, s.IndexAs("payroll", servetest.ProjectUser).RepoID
	libraryOnly, err := s.CreateToken(t.Context(), protocol.TokenRequest{Name: "reader", Right: protocol.RightRead, Repos: []string{library}})
	testenv.Must(t, err)
	for name, c := range map[string]struct {
		repos    []string
		seesUser bool
	}{"operator": {nil, true}, "everything": {nil, true}, "both": {[]string{library, user}, true}, "one": {[]string{library}, false}} {
		secret := s.Token
		if name != "operator" {
			token, err := s.CreateToken(t.Context(), protocol.TokenRequest{Name: name, Right: protocol.RightSubmit, Repos: c.repos})
			testenv.Must(t, err)
			secret = token.Secret
		}
		answer := bearing(t, s, secret, "POST "+api.Prefix+"/repos/"+library+"/impact", `{"paths":["calc.go"],"all":true}`)
		reached := decode[api.Impact](t, answer).Repos
		if c.seesUser && (len(reached) != 1 || fmt.Sprint(reached[0].Repo, reached[0].Tests) != "payroll[pay_test.go]") ||
			!c.seesUser && strings.Contains(answer.body, "payroll") {
			t.Errorf("the impact for %s: %s", name, answer.body)
		}

		request := fmt.Sprintf(
			`{"kind":"role","repo":%q,"execution_profile":"observer","role":{"name":"reviewer","task":"Check Add, for %s"}}`, library, name)
		job := s.Finish(decode[protocol.JobInfo](t, bearing(t, s, secret, "POST "+api.Prefix+"/jobs", request)))
		for reader, seesUser := range map[string]bool{s.Token: c.seesUser, libraryOnly.Secret: false} {
			trace := bearing(t, s, reader, "GET "+api.Prefix+"/jobs/"+job.ID+"/trace", "").body
			if strings.Contains(trace, "payroll") != seesUser || !strings.Contains(trace, "Check Add, for") {
				t.Errorf("the trace of a job of %s, where the user should show: %t\n%s", name, seesUser, trace)
			}
		}
		stored, _ := prompts.Load(name)
		prompt, _ := stored.(string)
		if !strings.Contains(prompt, "calc.Add") || strings.Contains(prompt, "payroll") != c.seesUser ||
			c.seesUser && !strings.Contains(prompt, "calc.Add: payroll (1 use, such as pay.go:5)") {
			t.Errorf("the prompt of a job of %s:\n%s", name, prompt)
		}

		prompts.Delete(name)
		next, err := s.Submit(t.Context(), protocol.Request{
			Kind: protocol.KindRole, Repo: library, Continues: job.ID, Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "reviewer", Message: "More"}},
		})
		testenv.Must(t, err)
		s.Finish(next)
		if prompt, _ := prompts.Load(name); !strings.Contains(fmt.Sprint(prompt), "calc.Add") || strings.Contains(fmt.Sprint(prompt), "payroll") {
			t.Errorf("the prompt of a job that continues one of %s:\n%s", name, prompt)
		}
	}
}
