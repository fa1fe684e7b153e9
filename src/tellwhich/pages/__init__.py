"""The style and the charts that the report, the server's page and the labelling page share."""
