"""EM maps as they are downloaded: read, cropped and binned."""
