"""DiskMask: objects decoded from disks of features, with no boxes and no anchors."""
