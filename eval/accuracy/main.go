// Command accuracy scores the callers that the code graph lists against a truth that did not come from it.
//
//	accuracy -checkout DIR -truth FILE [-language NAME] [-v]
//
// The truth file lists, for each function, the places that call it; package truth has the format. If the file does not
// exist and -language is given, it is first made with that language's compiler. The checkout is then indexed in a
// temporary folder, and each function is asked for its callers, as `mars trace` would be.
//
// The tests of this package score one small program for each language in the same way. They are in testdata.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"mars/eval/accuracy/truth"
	"mars/internal/git"
)

type options struct {
	checkout, truth, language string
	verbose                   bool
}

func main() {
	var o options
	flag.StringVar(&o.checkout, "checkout", "", "the folder of the code to score")
	flag.StringVar(&o.truth, "truth", "", "the file that says which places call each function")
	flag.StringVar(&o.language, "language", "", "make the truth file, if there is none, for one of: "+strings.Join(truth.Languages(), ", "))
	flag.BoolVar(&o.verbose, "v", false, "print each missed call and each wrong edge")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) error {
	if o.checkout == "" || o.truth == "" {
		return errors.New("-checkout and -truth are needed; see -help")
	}
	known, err := loadOrMake(ctx, o)
	if err != nil {
		return err
	}
	result, err := score(ctx, o.checkout, known)
	if err != nil {
		return err
	}
	if o.verbose {
		for _, mistake := range result.mistakes {
			fmt.Println(mistake)
		}
	}
	fmt.Println(result)
	return nil
}

func loadOrMake(ctx context.Context, o options) (*truth.Truth, error) {
	head, _ := git.Text(ctx, o.checkout, "rev-parse", "HEAD") // a plain folder has no commit
	data, err := os.ReadFile(o.truth)
	if errors.Is(err, fs.ErrNotExist) && o.language != "" {
		made, err := truth.Make(ctx, o.language, o.checkout)
		if err != nil {
			return nil, err
		}
		made.Commit = head
		return made, os.WriteFile(o.truth, made.Format(), 0o600)
	} else if err != nil {
		return nil, fmt.Errorf("read the truth (give -language to make it): %w", err)
	}
	known, err := truth.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.truth, err)
	}
	if head != "" && !strings.HasPrefix(head, known.Commit) {
		return nil, fmt.Errorf("%s was made at %s, but the checkout is at %s", o.truth, known.Commit, head)
	}
	return known, nil
}
