/** What all commands share: the terminal, help, exit statuses and reaching a cluster. */
package dev.witan.cli.shell;
