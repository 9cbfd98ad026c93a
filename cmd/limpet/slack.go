package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/limpet/limpet/channels/slack"
)

func (c *cli) slackCommand() *cobra.Command {
	var name string
	manifest := plainCommand("manifest", "Print the Slack app's manifest, and a link that creates the app", func(context.Context, []string) error {
		manifest, link := slack.Manifest(name)
		fmt.Fprintf(c.Out, "%s\n", manifest)
		c.printed = true
		fmt.Fprintf(c.Err, "\nCreate the app from it here, and then run `limpet init`:\n%s\n", link)
		return nil
	})
	manifest.Flags().StringVar(&name, "name", "Limpet", "the bot's `name`")
	return group("slack", "Set up the Slack app", manifest)
}
