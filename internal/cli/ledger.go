package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"longshore.dev/longshore/internal/ledger"
)

func init() { register(ledgerCommand) }

func ledgerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ledger",
		Short: "Create or upgrade the ledger by hand",
		Long: `Create or upgrade the ledger by hand.

A run does this by itself, unless a publication covers schema longshore.
Then each subscriber needs the ledger's tables first.`,
		Example: `  longshore ledger sql | psql "$SUBSCRIBER"
  longshore ledger upgrade`,
	}
	command.AddCommand(ledgerSQLCommand(), ledgerUpgradeCommand())
	return command
}

func ledgerSQLCommand() *cobra.Command {
	var database databaseFlags
	command := &cobra.Command{
		Use:   "sql",
		Short: "Print the SQL that prepares a subscriber for `ledger upgrade`",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			db, err := database.open(command.Context())
			if err != nil {
				return err
			}
			defer db.Close()
			script, err := ledger.SubscriberSQL(command.Context(), db)
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "BEGIN;\n%s\nCOMMIT;\n", script)
			return nil
		},
	}
	database.bind(command)
	return command
}

func ledgerUpgradeCommand() *cobra.Command {
	var database databaseFlags
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Create the ledger, or bring it to this version's format",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			db, err := database.open(command.Context())
			if err != nil {
				return err
			}
			defer db.Close()
			found, err := ledger.Upgrade(command.Context(), db)
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			switch found {
			case 0:
				fmt.Fprintf(out, "created the ledger, in format %d\n", ledger.Format)
			case ledger.Format:
				fmt.Fprintf(out, "the ledger is in format %d already\n", ledger.Format)
			default:
				fmt.Fprintf(out, "upgraded the ledger from format %d to %d\n", found, ledger.Format)
			}
			return nil
		},
	}
	database.bind(command)
	return command
}
