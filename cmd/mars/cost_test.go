package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
)

// costs makes an answer cost a number of dollars at the rig's price. Half of its prompt is cached.
func costs(dollars int, answer modeltest.Answer) modeltest.Answer {
	return modeltest.Using(1000, 500, dollars*1e6-1000, answer)
}

func TestCostIsSummedByRepoRoleModelAndSubmitter(t *testing.T) {
	r := scriptedRig(t, costs(2, modeltest.End("no_work")))
	r.env = append(r.env, "MARS_REDIS_URL="+testenv.StartRedis(t).URL)
	r.expect(protocol.OutcomeNoWork, protocol.EndDisposition, "run", "reviewer")
	r.env = append(r.env, "MARS_MODEL_TIERS_CODING_NAME=unpriced")
	r.expect(protocol.OutcomeNoWork, protocol.EndDisposition, "run", "qa")
	if stdout, stderr := r.mars("run", "qa", "--max-cost", "5"); !strings.Contains(stdout+stderr, "price is unknown") ||
		len(r.server.Requests()) != 2 {
		t.Errorf("a limit with no price gave %s%s", stdout, stderr)
	}

	var metrics protocol.Metrics
	stdout, _ := r.mars("metrics", "--json")
	testenv.Must(t, json.Unmarshal([]byte(stdout), &metrics))
	var got []string
	for _, group := range [][]protocol.Spending{metrics.Cost.Repos, metrics.Cost.Roles, metrics.Cost.Models} {
		for _, s := range group {
			got = append(got, fmt.Sprint(s.Name, " ", s.Calls, s.CachedTokens, " ", describeCost(s)))
		}
	}
	mixed := " 2 1000 $2.00 + unknown (1 of 2 calls)"
	want := []string{r.root + mixed, "reviewer 1 500 $2.00", "qa 1 500 unknown", modeltest.Name + mixed}
	if fmt.Sprint(got) != fmt.Sprint(want) || metrics.Source != "redis" || len(metrics.Cost.Submitters) != 1 {
		t.Errorf("from %s came %q and %+v, want %q", metrics.Source, got, metrics.Cost.Submitters, want)
	}
	if text, _ := r.mars("metrics"); !regexp.MustCompile(`role +reviewer +1 .*\$2\.00`).MatchString(text) {
		t.Errorf("mars metrics printed %s", text)
	}
}

func TestALifecycleSharesItsCostLimit(t *testing.T) {
	for limit, calls := range map[string]int{"2": 1, "5": 3} {
		t.Run(limit, func(t *testing.T) {
			r := scriptedRig(t, costs(2, modeltest.End("completed")), costs(2, modeltest.Call("git_status", "{}")))
			stdout, stderr := r.mars("start", "--goal", "Mend add", "--execution-profile", "isolated", "--max-cost", limit, "--json")
			if !strings.Contains(stdout, "cost limit") || !strings.Contains(stdout, `"failed"`) || len(r.server.Requests()) != calls {
				t.Errorf("after %d calls: %s%s", len(r.server.Requests()), stdout, stderr)
			}
		})
	}
}

func TestDoctorSaysHowToUseAKey(t *testing.T) {
	r := scriptedRig(t, modeltest.Say(""))
	r.env = append(r.env, "MARS_MODEL_API=anthropic")
	if stdout, _ := r.mars("doctor"); !regexp.MustCompile(`ok +model +.* 200000 tokens; the API is anthropic`).MatchString(stdout) {
		t.Errorf("with good settings: %s", stdout)
	}
	r.env = append(os.Environ(), "MARS_HOME="+testenv.Dir(t), "ANTHROPIC_API_KEY="+agentKey)
	stdout, _ := r.mars("doctor")
	if !strings.Contains(stdout, "export MARS_MODEL_ENDPOINT=https://api.anthropic.com/v1 MARS_MODEL_NAME=claude-") ||
		!strings.Contains(stdout, `MARS_MODEL_API_KEY="$ANTHROPIC_API_KEY"`) || strings.Contains(stdout, agentKey) {
		t.Errorf("with only a key: %s", stdout)
	}
}

// serve runs `mars serve` for the rest of the test.
func (r *agentRig) serve() {
	cmd := r.command("serve", "--addr", "127.0.0.1:0", "--execution-profile", "isolated", "--json")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	stdout, err := cmd.StdoutPipe()
	testenv.Must(r, err)
	testenv.Must(r, cmd.Start())
	r.Cleanup(func() { _ = cmd.Wait() }) // it ends with the test's context
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testenv.Must(r, err)
}
