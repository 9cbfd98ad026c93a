package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/limpet/limpet/internal/app"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/tty"
	"github.com/limpet/limpet/tools"
)

func (c *cli) approvalsCommand() *cobra.Command {
	list := c.command("list", "Show the calls that wait for an answer", func(_ context.Context, a *app.App, _ []string) error {
		waiting, err := a.Book.Approvals()
		if err != nil {
			return err
		}
		return c.print(waiting, func() { c.printApprovals(a, waiting) })
	})
	var always bool
	approve := c.command("approve ID", "Let a waiting call run", func(ctx context.Context, a *app.App, args []string) error {
		answer := record.Approved
		if always {
			answer = record.Always
		}
		return c.finished(a.Answer(ctx, args[0], answer, c.Streams))
	})
	approve.Flags().BoolVar(&always, "always", false, "also grant calls like it from now on")
	deny := c.command("deny ID", "Refuse a waiting call", func(ctx context.Context, a *app.App, args []string) error {
		return c.finished(a.Answer(ctx, args[0], record.Denied, c.Streams))
	})
	return group("approvals", "See and answer calls that wait for approval", list, approve, deny)
}

func (c *cli) printApprovals(a *app.App, waiting []record.Approval) {
	style := tty.NewStyle(c.Out)
	for _, q := range waiting {
		fmt.Fprintf(c.Out, "%s  %s %s  run %s, expires %s\n", style.Bold(q.ID), tty.Clean(q.Tool), accessMark(style, q.Access), q.Run, when(a, q.Expires))
		for line := range strings.Lines(q.Detail) {
			c.say("    %s", strings.TrimSuffix(line, "\n"))
		}
		c.hang("    "+style.Dim("why: "), q.Reason)
		if len(q.Grants) > 0 {
			c.hang("    "+style.Dim("--always would grant: "), covers(q.Grants...))
		}
	}
	if len(waiting) == 0 {
		c.say("Nothing waits for approval.")
	}
}

func covers(grants ...string) string {
	if len(grants) == 1 && grants[0] == tools.WholeTool {
		return "the tool's ordinary calls"
	}
	return strings.Join(grants, "; ")
}

func (c *cli) grantsCommand() *cobra.Command {
	list := c.command("list", "Show the grants", func(_ context.Context, a *app.App, _ []string) (err error) {
		var grants []record.Grant
		if err := a.Book.DB.View(func(tx *store.Tx) error { grants, err = record.Grants(tx); return err }); err != nil {
			return err
		}
		return c.print(grants, func() {
			var rows [][]string
			for _, g := range grants {
				rows = append(rows, []string{g.ID, when(a, g.Created), cell(g.Tool), cell(covers(g.Covers))})
			}
			c.table("There are no grants. Answering \"always\" makes one.", []string{"GRANT", "GIVEN", "TOOL", "COVERS"}, rows)
		})
	})
	revoke := c.command("revoke ID", "Take a grant back", func(_ context.Context, a *app.App, args []string) error {
		g, err := a.Book.Revoke(args[0])
		if err != nil {
			return err
		}
		return c.print(g, func() { c.say("Revoked %s (%s: %s).", g.ID, g.Tool, covers(g.Covers)) })
	})
	return group("grants", `See and revoke what "always" has allowed`, list, revoke)
}

func (c *cli) pauseCommand() *cobra.Command {
	return plainCommand("pause", "Emergency stop: refuse all but reads, in every process", c.setPaused(true,
		"Paused. Until `limpet resume`, every Limpet process on this home refuses all but reads."))
}

func (c *cli) resumeCommand() *cobra.Command {
	return plainCommand("resume", "End a pause", c.setPaused(false, "Resumed."))
}

func (c *cli) setPaused(on bool, message string) func(context.Context, []string) error {
	return func(context.Context, []string) error {
		if err := app.SetPaused(c.Options, on); err != nil {
			return err
		}
		return c.print(struct {
			Paused bool `json:"paused"`
		}{on}, func() { c.say("%s", message) })
	}
}
