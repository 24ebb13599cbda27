"""The valid sizes of every architecture in transformers, timm and torchvision."""
