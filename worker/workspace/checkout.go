package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/home"
	"mars/internal/source"
)

// checkOut writes the base commit's files into a repository that has none, or only those of a spare tree.
func (w *Workspace) checkOut(ctx context.Context, spare *pristine) error {
	entries, err := w.repo.Entries(ctx, w.Base)
	if err != nil {
		return err
	}
	if err := errors.Join(w.pointHead(ctx), w.repo.Run(ctx, "read-tree", w.Base)); err != nil {
		return err
	}
	if entries, err = w.skipAbsent(ctx, entries); err != nil {
		return err
	}
	missing := entries
	if spare != nil {
		if missing, err = w.reuse(spare, entries); err != nil {
			return err
		}
	}
	if err := w.writeFiles(ctx, paths(missing)); err != nil {
		return err
	}
	rewritten, err := w.applyAttributes(ctx, entries)
	if err != nil {
		return err
	}
	stamps, err := w.recordAsUnchanged(entries)
	if err == nil && w.spares.RepoID != "" {
		err = w.notePristine(entries, stamps, rewritten)
	}
	if err != nil {
		return err
	}
	return w.addSubmodules(ctx, entries)
}

func (w *Workspace) pointHead(ctx context.Context) error {
	if w.Branch == "" {
		return w.repo.Run(ctx, "update-ref", "--no-deref", "HEAD", w.Base)
	}
	return errors.Join(w.repo.Run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+w.Branch), w.repo.Run(ctx, "update-ref", "HEAD", w.Base))
}

func (w *Workspace) writeFiles(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := w.repo.Records(ctx, names, "-c", "checkout.workers=0", "checkout-index", "--force", "-z", "--stdin")
	return err
}

func paths(entries []git.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Path
	}
	return names
}

// skipAbsent marks the files whose content a partial clone lacks, so that git does not take them for deleted.
// It returns the other entries.
func (w *Workspace) skipAbsent(ctx context.Context, entries []git.Entry) (present []git.Entry, err error) {
	if !w.origin().Partial {
		return entries, nil
	}
	missing, err := w.repo.Missing(ctx, w.Base)
	if err != nil {
		return nil, err
	}
	w.absent = map[string]bool{}
	for _, entry := range entries {
		if missing[entry.ID] {
			w.absent[entry.Path] = true
		} else {
			present = append(present, entry)
		}
	}
	names := slices.Sorted(maps.Keys(w.absent))
	w.noteLack(names, "The repo is a partial clone, and these files were not fetched. They stay in the commits as they are")
	_, err = w.repo.Records(ctx, names, "update-index", "--skip-worktree", "-z", "--stdin")
	return present, err
}

func (w *Workspace) noteLack(names []string, what string) {
	const most = 5
	if len(names) == 0 {
		return
	}
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, path.Join(w.origin().Path, name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	w.Lacks = append(w.Lacks, what+": "+strings.Join(shown, ", ")+".")
}

// applyAttributes gives LFS files their content, and exempts from conversion the files that it would change.
// It returns the files of both kinds.
func (w *Workspace) applyAttributes(ctx context.Context, entries []git.Entry) (rewritten []string, err error) {
	if w.origin().Attributes == "" && !slices.ContainsFunc(entries, func(e git.Entry) bool { return path.Base(e.Path) == ".gitattributes" }) {
		return nil, nil
	}
	files := slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return !e.IsFile() })
	attributes, err := w.repo.Attributes(ctx, paths(files))
	if err != nil {
		return nil, err
	}
	var converted, inLFS []git.Entry
	var filtered []string
	for _, file := range files {
		switch a := attributes[file.Path]; {
		case a["filter"] == "lfs":
			inLFS = append(inLFS, file)
		case slices.Contains(w.origin().RequiredFilters, a["filter"]):
			filtered = append(filtered, file.Path)
			fallthrough
		case w.mayConvert(file.Path, a):
			converted = append(converted, file)
		}
	}
	w.noteLack(filtered, "These files need a git filter that cannot run here. "+
		"They are shown as stored, and changes to them cannot be committed")
	notPointers, err := w.fillLFS(ctx, inLFS)
	if err != nil {
		return nil, err
	}
	ids, err := w.repo.HashFiles(ctx, paths(converted))
	if err != nil {
		return nil, err
	}
	var rules strings.Builder
	var exempt []string
	for i, file := range converted {
		if ids[i] != file.ID {
			exempt = append(exempt, file.Path)
			rules.WriteString(git.Quote(git.Pattern(file.Path)) + " -text -ident !working-tree-encoding\n")
		}
	}
	for _, name := range notPointers { // they were committed past LFS, and touching them must not move them there
		rules.WriteString(git.Quote(git.Pattern(name)) + " -filter\n")
	}
	if err := home.Append(w.gitPath("info", "attributes"), rules.String()); err != nil || len(exempt) == 0 {
		return paths(inLFS), err
	}
	return append(paths(inLFS), exempt...), w.writeFiles(ctx, exempt)
}

// mayConvert reports whether `git add` could change a file's content. Under text=auto, git itself spares a blob with CRLF.
func (w *Workspace) mayConvert(name string, attributes map[string]string) bool {
	if attributes["ident"] == "set" || attributes["working-tree-encoding"] != "" {
		return true
	}
	if text := attributes["text"]; text == "auto" || text == "unset" || text+attributes["eol"]+attributes["crlf"] == "" {
		return false
	}
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	return err != nil || bytes.Contains(content, []byte("\r\n"))
}

// fillLFS replaces pointers with their content, and returns the files that were no pointers.
func (w *Workspace) fillLFS(ctx context.Context, files []git.Entry) (notPointers []string, err error) {
	var ids, lacking []string
	for _, file := range files {
		ids = append(ids, file.ID)
	}
	pointers, err := w.repo.Pointers(ctx, ids)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, file := range files {
		switch oid := pointers[file.ID]; {
		case oid == "":
			notPointers = append(notPointers, file.Path)
		case !w.lfs().Has(oid):
			lacking = append(lacking, file.Path)
		default:
			if err := copyFile(w.lfs().Path(oid), root, file.Path); err != nil {
				return nil, err
			}
		}
	}
	w.noteLack(lacking, "These files hold only their Git LFS pointers, because the repo has not fetched their content")
	return notPointers, nil
}

// copyFile writes a file under root. One that is there keeps its mode.
func copyFile(from string, root *os.Root, name string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// addSubmodules clones each submodule whose commit the Source has.
func (w *Workspace) addSubmodules(ctx context.Context, entries []git.Entry) error {
	if !slices.ContainsFunc(entries, git.Entry.IsSubmodule) {
		return nil
	}
	names := source.SubmoduleNames(ctx, w.repo, w.Base)
	var empty []string
	for _, entry := range entries {
		if !entry.IsSubmodule() {
			continue
		}
		if added, err := w.addSubmodule(ctx, entry); err != nil {
			return fmt.Errorf("submodule %s: %w", entry.Path, err)
		} else if !added {
			empty = append(empty, entry.Path)
		} else if name := names[entry.Path]; name != "" {
			// `git submodule update --init`, which many build scripts run, then finds nothing to do.
			settings := git.FormatSetting("submodule."+name+".url", "./"+entry.Path) + git.FormatSetting("submodule."+name+".active", "true")
			if err := home.Append(w.gitPath("config"), settings); err != nil {
				return err
			}
		}
	}
	w.noteLack(empty, "These submodules are empty, because the repo has not fetched their commits")
	return nil
}

func (w *Workspace) addSubmodule(ctx context.Context, entry git.Entry) (added bool, err error) {
	at := slices.IndexFunc(w.source.Repos, func(r source.Repo) bool { return r.Path == path.Join(w.origin().Path, entry.Path) })
	if at <= 0 {
		return false, nil
	}
	sub := &Workspace{Dir: filepath.Join(w.Dir, entry.Path), Base: entry.ID, author: w.author}
	sub.source = source.Source{Dir: w.source.Dir, Repos: w.source.Repos[at:]}
	for dir := entry.Path; dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(w.Dir, dir)); err != nil || !info.IsDir() {
			return false, nil // where case is not told apart, a symlink of the same commit may lie here
		}
	}
	if err := sub.init(ctx); err != nil {
		return false, err
	}
	if known, err := sub.repo.Known(ctx, []string{entry.ID}); err != nil || len(known) == 0 {
		return false, errors.Join(err, os.RemoveAll(sub.gitPath()))
	}
	err = sub.checkOut(ctx, nil)
	w.Lacks = append(w.Lacks, sub.Lacks...)
	return true, err
}

// SyncTree makes dir a checkout of a Source, and rewrites only the files that differ from the last one there.
// The checkout is for reading code, so it has no submodules and no LFS content.
func SyncTree(ctx context.Context, src source.Source, dir string) error {
	w := &Workspace{Dir: dir, Base: src.Commit(), source: src}
	for _, name := range []string{"objects", "config", "shallow", "info", "lfs", "index.lock"} {
		if err := os.RemoveAll(w.gitPath(name)); err != nil {
			return err
		}
	}
	if err := w.init(ctx); err != nil {
		return err
	}
	if w.origin().Partial { // git would try to write the files that are absent
		if err := home.RemoveAll(dir); err != nil {
			return err
		}
		return errors.Join(w.init(ctx), w.checkOut(ctx, nil))
	}
	return errors.Join(w.pointHead(ctx), w.repo.Run(ctx, "read-tree", "--reset", "-u", w.Base))
}
