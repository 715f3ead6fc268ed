package main

import (
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/version"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this build",
		Args:  cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{
				"version": version.Weir, "redis_version": version.Redis, "go": runtime.Version(), "platform": platform,
			})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "weir %s (follows Redis %s; %s %s)\n",
			version.Weir, version.Redis, runtime.Version(), platform)
		return err
	}
	return cmd
}
