"""What an ACP agent asks of its operator: permissions and questions."""
