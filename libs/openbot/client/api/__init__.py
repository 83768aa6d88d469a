"""The methods of the client, in one class for each part of the API."""
