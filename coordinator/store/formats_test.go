package store_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

// records is one of everything that users store.
type records struct {
	Repo      protocol.RepoInfo
	Run       store.Finished
	Totals    []store.Total
	Event     protocol.Event
	Check     protocol.Check
	Trust     protocol.TrustChange
	ToolCall  protocol.LoggedCall
	Lifecycle json.RawMessage
	Report    protocol.EvalReport
}

// sample is what every folder of testdata/formats holds. Those files never change; a new format adds a folder.
func sample() records {
	const id, commit = "m0000000aaaaaaaa", "1111111111111111111111111111111111111111"
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	repo := protocol.RepoInfo{
		ID: "api-0123456789", Name: "api", Root: "/srv/api", Registered: true, Remote: "https://git.example.com/api.git",
		Schedules: true, Finished: 1,
	}
	return records{
		Repo: repo,
		Run: store.Finished{
			Seq: 1, Verdict: protocol.VerdictGood,
			Job: protocol.Job{
				ID: id, Run: 1, Kind: protocol.KindRole, Repo: protocol.Repo{ID: repo.ID, Root: repo.Root, Host: "h", Git: true}, Key: "k",
				Profile: protocol.ProfileIsolated, Commit: commit, CreatedAt: at, Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: "Fix the café's menu"}},
			},
			Info: protocol.JobInfo{
				ID: id, Kind: protocol.KindRole, Repo: repo.Root, RepoID: repo.ID, Role: "engineer", Key: "k", State: protocol.StateSucceeded, Run: 1, Attempts: 2,
				Worker: "w", CreatedAt: at, StartedAt: &at, FinishedAt: &at, Result: json.RawMessage(`{"role":"engineer"}`),
				Counters: protocol.Counters{protocol.GraphToolCalls: 3}, Commit: commit, Branch: "mars/" + id, Head: commit,
			},
		},
		Totals:    []store.Total{{Day: "2026-01-02", Name: protocol.GraphToolCalls, Value: 3}, {Day: "2026-01-02", Name: "jobs:succeeded", Value: 1}},
		Event:     protocol.Event{Seq: 1, Attempt: 2, Time: at, Type: "tool", Turn: 1, Title: "grep", Text: "a\nb", Data: json.RawMessage(`{"ok":true}`)},
		Check:     protocol.Check{Name: "unit", Role: "engineer", Command: []string{"go", "test"}, ExitCode: 1, DurationMS: 7, Time: at, JobID: id},
		Trust:     protocol.TrustChange{Role: "engineer", Level: protocol.TrustAutonomous, Reason: "a good month", Actor: "operator", Time: at},
		ToolCall:  protocol.LoggedCall{Tool: "file_write", Role: "mcp-client", Profile: protocol.ProfileHost, Trust: protocol.TrustContributor, OK: true, Time: at},
		Lifecycle: json.RawMessage(`{"goal":"g"}`),
		Report:    protocol.EvalReport{ID: 1, Kind: protocol.ReportSmoke, Title: "fast", CreatedAt: at, Body: json.RawMessage(`{"passed":1}`)},
	}
}

func openBoth(t *testing.T, h home.Home) (*store.Databases, *store.Store) {
	databases, err := store.OpenDatabases(t.Context(), h, h.Ledger())
	testenv.Must(t, err)
	db, err := store.Open(t.Context(), h.DB(sample().Repo.ID))
	testenv.Must(t, err)
	t.Cleanup(func() { databases.Close(); db.Close() })
	return databases, db
}

// fill stores the sample, and its job and its event twice.
func fill(t *testing.T, h home.Home) {
	ctx, r := t.Context(), sample()
	databases, db := openBoth(t, h)
	ledger := databases.Ledger
	r.Run.Checks = []protocol.Check{r.Check}
	testenv.Must(t, ledger.SaveRepo(ctx, r.Repo))
	for range 2 {
		last, err := db.Finish(ctx, []store.Finished{r.Run})
		testenv.Must(t, err)
		testenv.Must(t, ledger.IndexJobs(ctx, "", []protocol.JobInfo{r.Run.Info}, map[string]int64{r.Repo.ID: last}))
		testenv.Must(t, db.AddTrace(ctx, []protocol.TraceEntry{{Lease: protocol.Lease{Job: r.Run.Job.ID, Token: "t"}, Index: 1, Event: r.Event}}))
	}
	testenv.Must(t, db.SetTrust(ctx, r.Trust))
	testenv.Must(t, db.AddToolCall(ctx, r.ToolCall))
	_, err := ledger.AddWorkflow(ctx, store.Workflow{Workflow: protocol.Workflow{ID: "l", Detail: r.Lifecycle}})
	testenv.Must(t, err)
	testenv.Must(t, ledger.AddReport(ctx, r.Report))
}

func only[T any](items []T, err error) T {
	if err != nil || len(items) != 1 {
		panic(fmt.Sprintf("want one item, got %v and the error %v", items, err))
	}
	return items[0]
}

func holdsSample(t *testing.T, h home.Home) {
	t.Helper()
	ctx, want := t.Context(), sample()
	databases, db := openBoth(t, h)
	ledger := databases.Ledger
	totals, err := db.Totals(ctx, "")
	testenv.Must(t, err)
	report, err := ledger.Report(ctx, 1)
	testenv.Must(t, err)
	lifecycle, err := ledger.Workflow(ctx, "l")
	testenv.Must(t, err)
	got := records{
		only(ledger.Repos(ctx, nil)), only(db.JobsAfter(ctx, 0, 10)), totals, only(databases.Trace(ctx, want.Run.Job.ID, 0)), only(db.Checks(ctx, "", 10)),
		only(db.TrustHistory(ctx)), only(db.ToolCalls(ctx, 10)), lifecycle.Detail, *report,
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(want.Run.Info, only(databases.Jobs(ctx, protocol.JobFilter{}))); diff != "" {
		t.Fatal(diff)
	}
}

func execSQL(t *testing.T, path, statements string) {
	testenv.Must(t, home.MkdirAll(filepath.Dir(path)))
	db, err := sql.Open("sqlite", path)
	testenv.Must(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	testenv.Must(t, err)
}

// laterRecords is one of everything that the second format added.
type laterRecords struct {
	Token      protocol.Token
	Pass       store.Pass
	Workflow   store.Workflow
	Checkpoint store.Checkpoint
	Spent      protocol.Counters
	Spending   int64
}

// unfinishedJob is the job that laterRecords are about.
var unfinishedJob = protocol.Job{ID: "m0000001bbbbbbbb", Run: 1}

// laterSample is what the folders of testdata/formats hold from the second on, beside sample.
func laterSample() laterRecords {
	r := sample()
	at, commit := r.Trust.Time, r.Run.Job.Commit
	return laterRecords{
		Token: protocol.Token{
			Principal: protocol.Principal{Name: "ci", Right: protocol.RightSubmit, Repos: protocol.Scope{r.Repo.ID}},
			CreatedBy: "operator", CreatedAt: at, ExpiresAt: &at,
		},
		Pass: store.Pass{Hash: "pass-hash", Purpose: "session", TokenHash: "token-hash", ExpiresAt: at},
		Workflow: store.Workflow{Owner: "fleet-1", Changed: true, Revision: 3, Workflow: protocol.Workflow{
			ID: "w", Kind: protocol.CampaignKind, Key: "bump", Title: "bump", Repos: []string{r.Repo.ID}, State: protocol.WorkflowPaused,
			Status: "ready", Reason: "why", Jobs: []string{unfinishedJob.ID}, SubmittedBy: "ci", CreatedAt: at, UpdatedAt: at,
			Detail: json.RawMessage(`{"name":"bump"}`),
		}},
		Checkpoint: store.Checkpoint{Run: 1, Lease: "t", Index: 4, State: []byte(`{"repairs":1}`), Work: &protocol.Work{
			Head: commit, Bundle: "4.bundle", Position: &protocol.Position{Commit: commit, Tree: commit, Ref: "refs/heads/mars/x"},
		}},
		Spent:    protocol.Counters{protocol.PromptTokens: 900, protocol.CostMicroUSD: 2500},
		Spending: 2500,
	}
}

// fillLater stores laterSample. After fill, it gives the databases from which `sqlite3 FILE .dump` makes a new format's files.
func fillLater(t *testing.T, h home.Home) {
	ctx, r := t.Context(), laterSample()
	databases, db := openBoth(t, h)
	ledger := databases.Ledger
	_, tokenErr := ledger.AddToken(ctx, r.Pass.TokenHash, r.Token)
	_, workflowErr := ledger.AddWorkflow(ctx, r.Workflow)
	_, checkpointErr := db.SaveCheckpoint(ctx, unfinishedJob.ID, r.Checkpoint)
	testenv.Must(t, errors.Join(tokenErr, workflowErr, checkpointErr, ledger.AddPass(ctx, r.Pass),
		ledger.NoteSpending(ctx, "t", "2026-01-02", r.Spending), db.AddAttempt(ctx, unfinishedJob, "t")))
	_, _, err := db.SetSpent(ctx, protocol.Lease{Job: unfinishedJob.ID, Token: "t"}, r.Spent)
	testenv.Must(t, err)
}

func holdsLaterSample(t *testing.T, h home.Home) {
	t.Helper()
	ctx, want := t.Context(), laterSample()
	databases, db := openBoth(t, h)
	ledger := databases.Ledger
	token, tokenErr := ledger.Token(ctx, want.Pass.TokenHash)
	pass, passErr := ledger.Pass(ctx, want.Pass.Hash)
	workflow, workflowErr := ledger.Workflow(ctx, want.Workflow.ID)
	checkpoint, checkpointErr := db.Checkpoint(ctx, unfinishedJob.ID)
	spent, spentErr := db.Spent(ctx, unfinishedJob, "")
	spending, spendingErr := ledger.Spending(ctx, "2026-01-02")
	testenv.Must(t, errors.Join(tokenErr, passErr, workflowErr, checkpointErr, spentErr, spendingErr))
	if diff := cmp.Diff(want, laterRecords{*token, *pass, *workflow, *checkpoint, spent, spending}); diff != "" {
		t.Fatal(diff)
	}
}

// dumpedHomes returns a home for each folder of testdata/formats, oldest first. None has been opened by mars yet.
func dumpedHomes(t *testing.T) (homes []home.Home) {
	formats, err := os.ReadDir(filepath.Join("testdata", "formats"))
	testenv.Must(t, err)
	for _, format := range formats {
		h := home.Home{Dir: t.TempDir()}
		for name, path := range map[string]string{"fleet.sql": h.Ledger(), "mars.sql": h.DB(sample().Repo.ID)} {
			dump, err := os.ReadFile(filepath.Join("testdata", "formats", format.Name(), name))
			testenv.Must(t, err)
			execSQL(t, path, string(dump))
		}
		homes = append(homes, h)
	}
	return homes
}

func TestEveryStoredFormatOpensWhole(t *testing.T) {
	for i, h := range dumpedHomes(t) {
		holdsSample(t, h)
		if i > 0 {
			holdsLaterSample(t, h)
		}
	}
}

func TestTodaysFormatHasADump(t *testing.T) {
	versions := func(h home.Home) (list [2]int) {
		for i, path := range []string{h.Ledger(), h.DB(sample().Repo.ID)} {
			db, err := sql.Open("sqlite", path)
			testenv.Must(t, err)
			testenv.Must(t, errors.Join(db.QueryRow(`PRAGMA user_version`).Scan(&list[i]), db.Close()))
		}
		return list
	}
	today, dumped := home.Home{Dir: t.TempDir()}, dumpedHomes(t)
	fill(t, today)
	fillLater(t, today)
	holdsLaterSample(t, today)
	if got, want := versions(dumped[len(dumped)-1]), versions(today); got != want {
		t.Errorf("the newest dump has the versions %v of fleet.db and mars.db, and today's are %v", got, want)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	db, err := store.Open(t.Context(), path)
	testenv.Must(t, err)
	testenv.Must(t, db.Close())
	newer := filepath.Join(t.TempDir(), "mars.db")
	testenv.Must(t, os.Rename(path, newer))
	execSQL(t, newer, "PRAGMA user_version = 999")
	if _, err := store.Open(t.Context(), newer); err == nil || !strings.Contains(err.Error(), "version 999") {
		t.Fatalf("got %v, want a refusal that names the version", err)
	}
}

func TestABackupRestoresWholeAndADamagedOneIsRefused(t *testing.T) {
	from, to, dir := home.Home{Dir: t.TempDir()}, home.Home{Dir: t.TempDir()}, t.TempDir()
	fill(t, from) // its databases stay open, so the rows are still in their write-ahead logs
	_, _, err := store.Backup(t.Context(), from, dir)
	testenv.Must(t, err)
	testenv.Must(t, store.CheckBackup(t.Context(), dir))
	_, err = store.Restore(t.Context(), to, dir)
	testenv.Must(t, err)
	holdsSample(t, to)

	for _, size := range []int64{10000, 0} {
		testenv.Must(t, os.Truncate(home.Home{Dir: dir}.DB(sample().Repo.ID), size))
		if err := store.CheckBackup(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "mars.db") {
			t.Fatalf("cut to %d bytes: got %v, want a refusal that names the file", size, err)
		}
	}
}

// A database that is cut short must never pass for a new one, in which every role has its default trust again.
func TestADatabaseThatIsCutShortIsDamaged(t *testing.T) {
	for _, whileOpen := range []bool{false, true} {
		for _, keep := range []func(int64) int64{
			func(int64) int64 { return 0 }, func(int64) int64 { return 1 }, func(n int64) int64 { return n / 2 },
		} {
			ctx, h, want := t.Context(), home.Home{Dir: t.TempDir()}, sample()
			databases, err := store.OpenDatabases(ctx, h, h.Ledger())
			testenv.Must(t, err)
			defer databases.Close()
			readTrust := func(db *store.Store) error { _, err := db.Trust(ctx, want.Trust.Role); return err }
			testenv.Must(t, databases.Use(ctx, want.Repo.ID, func(db *store.Store) error { return db.SetTrust(ctx, want.Trust) }))
			if databases.CloseIdle(0); whileOpen {
				testenv.Must(t, databases.Use(ctx, want.Repo.ID, readTrust))
			}
			info, err := os.Stat(h.DB(want.Repo.ID))
			testenv.Must(t, err)
			size := keep(info.Size())
			testenv.Must(t, os.Truncate(h.DB(want.Repo.ID), size))
			for range 2 { // the first try must not have mended it
				if err := databases.Use(ctx, want.Repo.ID, readTrust); err == nil || !strings.Contains(failure.Line(err), "mars restore") {
					t.Fatalf("cut to %d bytes (while open: %v): got %v, want an error that names restore", size, whileOpen, err)
				}
			}
			if sound, problems := store.CheckHome(ctx, h); sound != 1 || len(problems) != 1 {
				t.Errorf("cut to %d bytes: %d are sound, and the problems are %v", size, sound, problems)
			}
		}
	}
}

func TestAnEmptyFileThatMarsNeverOpenedIsANewDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "from-mktemp")
	testenv.Must(t, os.WriteFile(path, nil, 0o600))
	db, err := store.Open(t.Context(), path)
	testenv.Must(t, err)
	testenv.Must(t, db.Close())
}

func TestARestoreLeavesARepoWhereItHasMovedAndTheBudgetAsItIsSpent(t *testing.T) {
	ctx, h, dir := t.Context(), home.Home{Dir: t.TempDir()}, t.TempDir()
	fill(t, h)
	_, _, err := store.Backup(ctx, h, dir)
	testenv.Must(t, err)
	databases, _ := openBoth(t, h)
	testenv.Must(t, databases.Move(ctx, sample().Repo.ID, "/srv/moved"))
	testenv.Must(t, databases.Ledger.NoteSpending(ctx, "lease", "2026-01-02", 700))
	_, err = store.Restore(ctx, h, dir)
	testenv.Must(t, err)
	repo, job := only(databases.Ledger.Repos(ctx, nil)), only(databases.Jobs(ctx, protocol.JobFilter{}))
	if repo.Root != "/srv/moved" || job.Repo != repo.Root {
		t.Errorf("the repo is at %s, and its job at %s", repo.Root, job.Repo)
	}
	if spent, err := databases.Ledger.Spending(ctx, "2026-01-02"); spent != 700 {
		t.Errorf("the day's spending is %d, with the error %v", spent, err)
	}
}
